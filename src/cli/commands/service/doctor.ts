import { examine } from '../../../doctor/examine';
import type { Check } from '../../../doctor/check';
import { plural } from '../../../text/wording';
import { note, type Reply, withProgress } from '../../terminal/output';
import { align, bold, paint, type Style, type Text } from '../../terminal/text';

const STYLES: Record<Check['status'], Style> = { ok: 'green', unused: 'dim', warning: 'yellow', problem: 'red' };

function rows({ name, status, detail, fix }: Check): Text[][] {
  const finding = [paint(STYLES[status], status), name, detail];
  return fix ? [finding, ['', '', [bold('Fix: '), fix]]] : [finding];
}

export async function doctor(): Promise<Reply> {
  const checks = await withProgress('Checking', examine(note));
  const problems = checks.filter(({ status }) => status === 'problem').length;
  return {
    data: checks,
    lines: [
      ...align(checks.flatMap(rows)),
      '',
      problems > 0 ? `${plural(problems, 'problem')} found.` : 'No problems found.',
    ],
    failed: problems > 0,
  };
}
