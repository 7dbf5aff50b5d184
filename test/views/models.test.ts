import { describe, expect, it } from 'vitest';
import { lineageOf, lineageText } from '../../views/lineage/lineage.js';
import type { ProjectOptions } from '../../views/project.js';
import { type Files, id, lakehouseItem, projectOf, shortcut, viewsFile } from './repository.js';

const HOST = '"abc.datawarehouse.fabric.microsoft.com"';
const GOLD = `Sql.Database(${HOST}, "gold")`;
const DAILY = '{[Schema="dbo",Item="daily"]}[Data]';
const onOneLake = (item: string): string =>
  `AzureStorage.DataLake("https://onelake.dfs.fabric.microsoft.com/${id(9)}/${item}", [HierarchicalNavigation=true])`;

const EXPORT: Files = {
  ...viewsFile({ 'silver.orders': ['bronze.raw'], 'gold.daily': ['gold.sales'], 'gold.weekly': ['gold.daily'] }),
  ...lakehouseItem('silver', id(1)),
  ...lakehouseItem('gold', id(2), [shortcut('/Tables/dbo', 'sales', id(1), 'Tables/dbo/orders')]),
};

const expression = (name: string, text: string): string =>
  `expression ${name} =\n\t\tlet\n\t\t    database = ${text}\n\t\tin\n\t\t    database\n\tlineageTag: 1\n`;

const entity = (name: string): string =>
  `table 'The ${name}'\n\tmeasure Total =\n\t\t\tSUM ( x )\n\t\tformatString: 0\n\n\tpartition p = entity\n\t\tmode: directLake\n` +
  `\t\tsource\n\t\t\tentityName: ${name}\n\t\t\texpressionSource: 'Direct Lake'\n`;

const imported = (text: string): string =>
  `table T\n\tpartition p = m\n\t\tmode: import\n\t\tsource =\n\t\t\t\t${text.replaceAll('\n', '\n\t\t\t\t')}\n\n\tannotation A = B\n`;

function tmdl(expressions: string, ...tables: string[]): Files {
  return {
    'M.SemanticModel/definition/expressions.tmdl': expressions,
    ...Object.fromEntries(tables.map((text, index) => [`M.SemanticModel/definition/tables/${index}.tmdl`, text])),
  };
}

const directLake = (connection: string, ...names: string[]): Files =>
  tmdl(expression("'Direct Lake'", connection), ...names.map(entity));

async function modelIn(files: Files, options?: ProjectOptions) {
  const project = await projectOf({ ...EXPORT, ...files }, options);
  const [model] = project.models;
  return {
    project,
    model,
    reads: lineageOf(project).models[0]?.reads,
    why: model?.unknowns.map(({ message }) => message).join('\n'),
  };
}

describe('Direct Lake', () => {
  it.each([
    ['a SQL endpoint by name', GOLD, true],
    ['a SQL endpoint by its own id', `Sql.Database(${HOST}, "${id(7)}")`, true],
    ['OneLake by an id of the files', onOneLake(id(2)), false],
    ['OneLake by the id of another stage', onOneLake(id(7)), false],
    ['OneLake by name', onOneLake('gold.Lakehouse'), false],
  ])('reads %s, and follows shortcuts', async (_, connection, throughSqlEndpoint) => {
    const { model, reads } = await modelIn(directLake(connection, 'daily', 'sales', 'budget'));
    expect(reads).toEqual(['gold.dbo.daily', 'silver.dbo.orders', 'gold.dbo.budget']);
    expect(model).toMatchObject({ name: 'M', throughSqlEndpoint, unknowns: [] });
    expect(model?.reads?.[1]?.endpoint?.name).toBe(throughSqlEndpoint ? 'gold' : undefined);
  });

  it.each([
    ['a warehouse', directLake(`Sql.Database(${HOST}, "wh")`, 'daily'), 'warehouse'],
    ['tables that no lakehouse is seen to have', directLake(onOneLake(id(7)), 'budget'), id(7)],
    ['tables of two lakehouses', directLake(onOneLake(id(7)), 'daily', 'orders'), 'any of'],
    ['an id that the tables contradict', directLake(onOneLake(id(1)), 'daily'), 'only in gold'],
    ['another model', directLake('AnalysisServices.Database("a", "b")', 'daily'), 'AnalysisServices.Database'],
    ['a missing expression', tmdl('', entity('daily')), 'missing'],
  ])('is unknown for %s', async (_, files, cause) => {
    const { reads, why } = await modelIn(files);
    expect(reads).toBeNull();
    expect(why).toContain(cause);
    expect(why).toContain('sources: [');
  });

  it("takes a name that two workspaces have to be the model's own", async () => {
    const files = {
      'a/twin.Lakehouse/shortcuts.metadata.json': '[]',
      'b/twin.Lakehouse/shortcuts.metadata.json': '[]',
    };
    const model = directLake(`Sql.Database(${HOST}, "twin")`, 't');
    const workspaces = ['a', 'b'].map((path) => ({ path, value: path.toUpperCase() }));
    const inB = Object.fromEntries(Object.entries(model).map(([file, text]) => [`b/${file}`, text]));
    expect((await modelIn({ ...files, ...inB }, { workspaces })).reads).toEqual(['B/twin.dbo.t']);
    expect((await modelIn({ ...files, ...model }, { workspaces })).reads).toBeNull();
  });
});

describe('Power Query', () => {
  it.each([
    `let\n  Source = ${GOLD},\n  t = Source${DAILY}\nin t`,
    `${GOLD}${DAILY}`,
    `let S = Sql.Databases(${HOST}), #"the db" = S{[Name="gold"]}[Data] in #"the db"${DAILY}`,
    `let S = Sql.Database(Server, "gold", [CommandTimeout=#duration(0,1,0,0)]) in S${DAILY}`,
    `let t = Shared${DAILY}, unused = Web.Contents("x") /* Odbc.Query() */ in t`,
    `Table.TransformColumnTypes(Table.SelectRows(Shared${DAILY}, each [a] > 1 and _[b] <> "Web.Contents"), {{"a", Int64.Type}})`,
    `Table.Combine({Shared${DAILY}, Table.FromRows(Json.Document(Binary.Decompress(Binary.FromText("i44FAA==", BinaryEncoding.Base64),
      Compression.Deflate)), let _t = ((type nullable text) meta [Serialized.Text = true]) in type table [a = _t])})`,
    `let f = (x as table) => Table.Distinct(x) in try f(Shared${DAILY}) otherwise #table({"a"}, {})`,
  ])('reads %s', async (text) => {
    const shared = `expression Server = ${HOST} meta [IsParameterQuery=true]\n\n${expression('Shared', GOLD)}`;
    const { reads, model } = await modelIn(tmdl(shared, imported(text)));
    expect(model?.unknowns).toEqual([]);
    expect(reads).toEqual(['gold.dbo.daily']);
    expect(model?.throughSqlEndpoint).toBe(true);
  });

  it.each([
    [`Sql.Database(${HOST}, "gold", [Query="select 1"])`, 'SQL of its own'],
    [`Value.NativeQuery(${GOLD}, "select 1")`, 'Value.NativeQuery'],
    [`Table.Combine({${GOLD}${DAILY}, Csv.Document(Web.Contents("x"))})`, 'Web.Contents'],
    [`Table.Combine(${GOLD}[Data])`, 'fixed Schema and Item'],
    [`let f = (n) => ${GOLD}{[Schema="dbo",Item=n]}[Data] in f("daily")`, 'fixed Schema and Item'],
    [`Sql.Database(${HOST}, "go" & "ld")${DAILY}`, 'run time'],
    [`Sql.Database("erp.database.windows.net", "gold")${DAILY}`, 'not in Fabric'],
    [`Table.SelectRows(${GOLD}${DAILY}, each [day] < DateTime.LocalNow())`, 'DateTime.LocalNow'],
    ['Expression.Evaluate("1", #shared)', 'Expression.Evaluate'],
    ['let a = in', 'does not parse'],
  ])('is unknown for %s, and offers what the other tables read', async (text, cause) => {
    const { reads, why, model } = await modelIn(
      tmdl(expression("'Direct Lake'", GOLD), entity('weekly'), imported(text)),
    );
    expect(reads).toBeNull();
    expect(why).toContain(cause);
    expect(why).toContain('sources: [gold.dbo.weekly,');
    expect(model?.unknowns[0]?.at).toMatchObject({ file: expect.stringContaining('1.tmdl'), line: 2 });
  });
});

describe('the files of a model', () => {
  const plain = imported(`${GOLD}${DAILY}`);

  it.each([
    ['with Windows line ends and a byte order mark', `\uFEFF${plain.replaceAll('\n', '\r\n')}`],
    ['indented with spaces', plain.replaceAll('\t', '  ')],
    ['on one line', `table T\n\tpartition p = m\n\t\tsource = ${GOLD}${DAILY}`],
    ['in a fence', `table T\n\tpartition p = m\n\t\tsource = \`\`\`\n${GOLD}\n${DAILY}\n\t\t\t\`\`\`\n`],
    [
      'as a refresh policy',
      `table T\n\trefreshPolicy\n\t\tsourceExpression = ${GOLD}${DAILY}\n\tpartition p = policyRange`,
    ],
    [
      'beside a calculated table',
      `${plain}\n/// It's a calendar\ntable C\n\tpartition C = calculated\n\t\tsource = CALENDARAUTO()`,
    ],
  ])('reads TMDL %s', async (_, text) => {
    expect((await modelIn(tmdl('', text))).reads).toEqual(['gold.dbo.daily']);
  });

  it('reads model.bim, takes the name from .platform, and shows the model', async () => {
    const partition = (source: object) => ({ name: 'T', partitions: [{ source }] });
    const model = {
      expressions: [{ name: 'Lake', expression: ['let', `d = ${GOLD}`, 'in d'] }],
      tables: [
        partition({ type: 'entity', entityName: 'weekly', schemaName: 'dbo', expressionSource: 'Lake' }),
        partition({ type: 'm', expression: `Lake${DAILY}` }),
        partition({ type: 'calculated', expression: 'ROW("a", 1)' }),
      ],
    };
    const { project } = await modelIn({
      'M.SemanticModel/model.bim': JSON.stringify({ model }),
      'M.SemanticModel/.platform': JSON.stringify({ metadata: { displayName: 'Sales Report' } }),
    });
    expect(lineageOf(project).models).toEqual([{ name: 'Sales Report', reads: ['gold.dbo.weekly', 'gold.dbo.daily'] }]);
    expect(lineageText(project).join('\n')).toMatch(/Sales Report .*SQL endpoint of gold.*\n.*gold.dbo.weekly/);
  });

  it.each([
    ['nothing but its name', { 'M.SemanticModel/definition.pbism': '{}' }, 'neither'],
    ['both forms', { ...tmdl('', plain), 'M.SemanticModel/model.bim': '{}' }, 'both'],
    ['broken JSON', { 'M.SemanticModel/model.bim': '{"model":' }, 'not valid JSON'],
    ['a merge conflict', tmdl('', `${plain}<<<<<<< HEAD`), '0.tmdl:8'],
    ["a table's file missing", tmdl("ref table T\nref table 'Not here'", plain), 'Not here'],
    ['a partition of another type', tmdl('', plain, 'table Q\n\tpartition p = query'), 'query'],
    ['only rows of its own', tmdl('', imported('#table({"a"}, {{1}})')), 'none of its tables'],
  ])('is unknown with %s, and the views are still read', async (_, files, cause) => {
    const { reads, why, project } = await modelIn(files);
    expect(reads).toBeNull();
    expect(why).toContain(cause);
    expect(project).toMatchObject({ fileErrors: [], unknowns: [], views: { length: 3 } });
  });
});
