import type { Automation } from '../../../model/automation';
import { readRecipeFile } from '../../recipe-file';
import type { Reply } from '../../terminal/output';
import { warn } from '../../terminal/output';
import { align, type Text } from '../../terminal/text';
import { automationLines, automationTable, changeLines, goingLines, nextFiring } from '../../views/automation';
import { recordLines } from '../../views/record';
import { connected } from './connected';

interface Target {
  id: string;
}

export async function apply({ file }: { file: string }): Promise<Reply> {
  const send = connected('Applying', (matins, text: string) => matins.automations.apply(file, text));
  const { changes, warnings } = await send(await readRecipeFile(file));
  warnings.forEach(warn);
  return { data: changes, lines: changeLines(changes) };
}

export const list = connected('Listing', async (matins, { repo }: { repo?: string }): Promise<Reply> => {
  const automations = await matins.automations.list({ repo });
  const empty = repo
    ? `No automations in "${repo}".`
    : 'No automations yet. Write a recipe with `matins init`, then `matins apply matins.yaml` or `matins repo add <url>`.';
  return { data: automations, lines: automations.length > 0 ? automationTable(automations) : [empty] };
});

export const show = connected('Reading', async (matins, { id }: Target): Promise<Reply> => {
  if (id.includes('@')) {
    const record = await matins.runs.get(id);
    return { data: record, lines: recordLines(record) };
  }
  const automation = await matins.automations.get(id);
  return { data: automation, lines: automationLines(automation) };
});

export const pause = connected('Pausing', async (matins, { id }: Target): Promise<Reply> => {
  const data = await matins.automations.pause(id);
  return { data, lines: [...data.automations.map((paused) => `Paused ${paused.id}.`), ...goingLines(data.going)] };
});

export const resume = connected('Resuming', async (matins, { id }: Target): Promise<Reply> => {
  const data = await matins.automations.resume(id);
  const row = (automation: Automation): Text[] => [`Resumed ${automation.id}.`, ['Next: ', nextFiring(automation)]];
  return { data, lines: align(data.automations.map(row)) };
});

export const remove = connected('Deleting', async (matins, { id }: Target): Promise<Reply> => {
  const data = await matins.automations.delete(id);
  return { data, lines: [`Deleted ${data.id}. Its records stay.`, ...goingLines(data.going)] };
});
