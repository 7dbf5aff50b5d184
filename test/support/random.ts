import { unsafeUniformIntDistribution, xoroshiro128plus } from 'pure-rand';

/** Random draws that one seed repeats. */
export function seeded(seed) {
  const generator = xoroshiro128plus(seed);
  // Its first few numbers still resemble the seed.
  generator.unsafeJump();
  const int = (least, most) => unsafeUniformIntDistribution(least, most, generator);
  const unit = () => int(1, 2 ** 30 - 1) / 2 ** 30;
  return {
    int,
    unit,
    chance: (share) => unit() < share,
    pick: (choices) => choices[int(0, choices.length - 1)],
    normal: () => Math.sqrt(-2 * Math.log(unit())) * Math.cos(2 * Math.PI * unit()),
  };
}
