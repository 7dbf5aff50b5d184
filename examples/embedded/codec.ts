import { createCipheriv, createDecipheriv, randomBytes } from 'node:crypto';
import type { DataConverter } from '@temporalio/client';
import type { Payload } from '@temporalio/workflow';

const ENCODING = 'binary/encrypted';
const IV_BYTES = 12;
const TAG_BYTES = 16;

/** Encrypts every payload's data with AES-GCM, so that Temporal stores no chain and no report in the clear. */
export function encryptedWith(key: Buffer): DataConverter {
  function encode({ metadata, data }: Payload): Payload {
    const iv = randomBytes(IV_BYTES);
    const cipher = createCipheriv('aes-256-gcm', key, iv);
    const sealed = [cipher.update(Buffer.from(data ?? [])), cipher.final()];
    return {
      metadata: { ...metadata, encoding: Buffer.from(ENCODING), inner: metadata?.encoding ?? new Uint8Array() },
      data: Buffer.concat([iv, cipher.getAuthTag(), ...sealed]),
    };
  }

  function decode(payload: Payload): Payload {
    const { inner, ...metadata } = payload.metadata ?? {};
    if (!inner || !payload.data) return payload;
    const { data } = payload;
    const decipher = createDecipheriv('aes-256-gcm', key, data.subarray(0, IV_BYTES));
    decipher.setAuthTag(data.subarray(IV_BYTES, IV_BYTES + TAG_BYTES));
    return {
      metadata: { ...metadata, encoding: inner },
      data: Buffer.concat([decipher.update(data.subarray(IV_BYTES + TAG_BYTES)), decipher.final()]),
    };
  }

  return { payloadCodecs: [{ encode: async (all) => all.map(encode), decode: async (all) => all.map(decode) }] };
}
