import type { Automation } from '../../../model/automation';
import { readRecipeFile } from '../../recipe-file';
import type { Reply } from '../../terminal/output';
import { warn } from '../../terminal/output';
import { align, type Text } from '../../terminal/text';
import {
  automationLines,
  automationTable,
  changeLines,
  goingLines,
  holdLines,
  nextFiring,
} from '../../views/automation';
import { recordLines } from '../../views/record';
import { connected, withHolds } from './connected';

interface Target {
  id: string;
}

export async function apply({ file }: { file: string }): Promise<Reply> {
  const send = connected('Applying', (matins, text: string) => withHolds(matins, matins.automations.apply(file, text)));
  const [{ changes, warnings }, holds] = await send(await readRecipeFile(file));
  warnings.forEach(warn);
  return { data: changes, lines: [...changeLines(changes), ...holdLines(holds, changes)] };
}

export const list = connected('Listing', async (matins, { repo }: { repo?: string }): Promise<Reply> => {
  const [automations, holds] = await withHolds(matins, matins.automations.list({ repo }));
  const empty = repo
    ? `No automations in "${repo}".`
    : 'No automations yet. Write a recipe with `matins init`, then `matins apply matins.yaml` or `matins repo add <url>`.';
  const lines = automations.length > 0 ? automationTable(automations) : [empty];
  return { data: automations, lines: [...lines, ...holdLines(holds, automations)] };
});

export const show = connected('Reading', async (matins, { id }: Target): Promise<Reply> => {
  if (id.includes('@')) {
    const record = await matins.runs.get(id);
    return { data: record, lines: recordLines(record) };
  }
  const [automation, holds] = await withHolds(matins, matins.automations.get(id));
  return { data: automation, lines: [...automationLines(automation), ...holdLines(holds, [automation])] };
});

export const pause = connected('Pausing', async (matins, { id }: Target): Promise<Reply> => {
  const data = await matins.automations.pause(id);
  return { data, lines: [...data.automations.map((paused) => `Paused ${paused.id}.`), ...goingLines(data.going)] };
});

export const resume = connected('Resuming', async (matins, { id }: Target): Promise<Reply> => {
  const [data, holds] = await withHolds(matins, matins.automations.resume(id));
  const row = (automation: Automation): Text[] => [`Resumed ${automation.id}.`, ['Next: ', nextFiring(automation)]];
  return { data, lines: [...align(data.automations.map(row)), ...holdLines(holds, data.automations)] };
});

export const remove = connected('Deleting', async (matins, { id }: Target): Promise<Reply> => {
  const data = await matins.automations.delete(id);
  return { data, lines: [`Deleted ${data.id}. Its records stay.`, ...goingLines(data.going)] };
});
