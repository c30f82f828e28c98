import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { Home } from '../../host/home';
import { policyOf, readSettings } from '../../host/settings';
import { budgetWarnings } from '../../insight/spend';
import type { Policy } from '../../protocol/definition';
import { MatinsError, refusal } from '../../protocol/problems';
import { RECIPE_FILES } from '../../recipe/files';
import { recipeJsonSchema } from '../../recipe/json-schema';
import { readRecipe, type Recipe } from '../../recipe/read';
import { starterRecipe } from '../../recipe/starter';
import { describeTiming } from '../../schedule/describe';
import { plural } from '../../text/wording';
import { asApplied, readRecipeFile } from '../recipe-file';
import { note, type Reply, warn } from '../terminal/output';
import { align, indent, paint } from '../terminal/text';
import { machineZone } from '../zone';

type Use = 'repo' | 'apply';

const USES: Record<Use, string> = { repo: "a repo's own recipe", apply: 'a file for `matins apply`' };
const SCHEMA_FILE = 'matins.schema.json';

const hasRecipeName = (file: string): boolean => (RECIPE_FILES as readonly string[]).includes(basename(file));
const isRepoRecipe = (file: string): boolean => hasRecipeName(file) && existsSync(join(dirname(file), '.git'));

function readAs(use: Use, file: string, text: string, policy: Policy): Recipe {
  if (use === 'apply') return readRecipe(text, asApplied(file, policy));
  // The name is the operator's to choose when the repo is added.
  const repo = { name: 'repo', url: dirname(resolve(file)) };
  return readRecipe(text, { ...asApplied(file, policy), owner: { kind: 'repo', source: repo.name }, repo });
}

/** Reads a file for the use that its place suggests, unless only the other use makes sense of it. */
function readAsMeant(file: string, read: (use: Use) => Recipe): Recipe & { use: Use; doubt?: string } {
  const [use, other]: [Use, Use] = isRepoRecipe(file) ? ['repo', 'apply'] : ['apply', 'repo'];
  const first = read(use);
  const [objection] = first.problems;
  if (!objection) return { ...first, use };
  const second = read(other);
  // A push would be rejected, so a recipe in its place must fail unless it names repos, as only an applied file may.
  const namesRepos = first.problems.some(({ path }) => path?.endsWith('.repo')) && use === 'repo';
  // A repo's recipe may declare nothing, which would let any empty file pass.
  const suitsRepo = second.problems.length === 0 && (second.definitions.length > 0 || hasRecipeName(file));
  if (namesRepos || (use === 'apply' && suitsRepo)) {
    return { ...second, use: other, doubt: `This would be refused as ${USES[use]}: ${objection.message}` };
  }
  if (use === 'repo' && second.problems.length === 0)
    note(`Checked as ${USES[use]}. As ${USES[other]} it is valid (--${other}).`);
  return { ...first, use };
}

export async function validate({
  file,
  repo,
  apply,
}: {
  file: string;
  repo?: boolean;
  apply?: boolean;
}): Promise<Reply> {
  const text = await readRecipeFile(file);
  const settings = readSettings(new Home());
  const policy = policyOf(settings);
  const read = (use: Use): Recipe => readAs(use, file, text, policy);
  const asked: Use | undefined = repo ? 'repo' : apply ? 'apply' : undefined;
  const { use, definitions, problems, doubt } = asked
    ? { ...read(asked), use: asked, doubt: undefined }
    : readAsMeant(file, read);
  if (problems.length > 0) throw new MatinsError(problems);

  const automations = definitions.map((definition) =>
    use === 'repo' ? { ...definition, id: definition.schedule.name } : definition,
  );
  const overCap =
    !asked &&
    use === 'apply' &&
    hasRecipeName(file) &&
    definitions.length > policy.maxSchedules &&
    !definitions.some(({ schedule }) => schedule.repo);
  const warnings = [
    ...(doubt ? [doubt] : []),
    ...(overCap
      ? [`This would be refused as ${USES.repo}, which may have ${plural(policy.maxSchedules, 'schedule')}.`]
      : []),
    ...budgetWarnings(automations, settings.prices),
  ];
  warnings.forEach(warn);
  return {
    data: { valid: true, as: use, automations: automations.map(({ id }) => id), errors: [], warnings },
    lines: [
      [`${file} is `, paint('green', 'valid'), ` as ${USES[use]}, with ${plural(automations.length, 'automation')}.`],
      ...indent(
        align(
          automations.map(({ id, schedule }) => [id, describeTiming(schedule), schedule.enabled ? '' : 'disabled']),
        ),
      ),
    ],
  };
}

export function init({ file }: { file?: string }): Reply {
  const taken = (file ? [file] : RECIPE_FILES).find((name) => existsSync(name));
  if (taken)
    throw refusal(
      'already_exists',
      `${taken} exists, and is left as it is. Name another file: \`matins init <file>\`.`,
    );
  const recipe = file ?? RECIPE_FILES[0];
  if (recipe.endsWith('.json'))
    throw refusal('invalid_input', `The starter is YAML. Give ${recipe} a name that ends in .yaml.`);
  const schema = join(dirname(recipe), SCHEMA_FILE);
  const contents = new Map([[recipe, starterRecipe({ timezone: machineZone(), schemaPath: `./${SCHEMA_FILE}` })]]);
  if (!existsSync(schema)) contents.set(schema, `${JSON.stringify(recipeJsonSchema(), null, 2)}\n`);

  mkdirSync(dirname(recipe), { recursive: true });
  for (const [name, content] of contents) writeFileSync(name, content, { flag: 'wx' });
  const written = [...contents.keys()];
  return {
    data: { file: recipe, written },
    lines: [`Wrote ${written.join(' and ')}.`, `Edit the recipe, then start it with \`matins up ${recipe}\`.`],
  };
}
