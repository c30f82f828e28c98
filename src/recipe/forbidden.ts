import { quote } from '../text/wording';
import type { Findings } from './findings';
import { simpleCommands } from './shell';
import type { StageDraft } from './stages';

/** Programs, and the subcommands with which they ship something. */
const DEPLOYS: [programs: string, subcommands: string][] = [
  ['fly flyctl', 'deploy'],
  ['kubectl oc', 'apply|rollout(?! status| history)|replace|scale|set image|patch|delete'],
  ['helm', 'install|upgrade|rollback|uninstall'],
  ['terraform tofu terragrunt', '(run-all )?(apply|destroy)'],
  ['pulumi', 'up|update|destroy'],
  ['npm pnpm yarn bun', '(npm )?publish|run deploy(:prod|:production|:staging)?'],
  ['cargo poetry uv lerna changeset', 'publish'],
  ['twine', 'upload'],
  ['gem docker podman', '(image )?push'],
  ['gh', 'pr merge|release create'],
  ['glab', 'mr merge|release create'],
  ['vercel netlify wrangler firebase serverless sls cdk sam eb cap kamal make just mvn', '(pages )?deploy'],
  ['gcloud', '(app|run|functions) deploy'],
  ['aws', 'cloudformation deploy|deploy create-deployment|ecs update-service|lambda update-function-code'],
];
const SUBCOMMANDS = new Map(
  DEPLOYS.flatMap(([programs, subcommands]) => programs.split(' ').map((program) => [program, subcommands] as const)),
);

const HARMLESS = /^(--dry-?run(=(client|server|true))?|--help)$/;
/** Words that only lead up to the program. */
const LEAD_IN =
  /^(\w+=.*|[-!].*|\d*[<>].*|[\d.]+[smh]?|if|then|elif|else|do|while|until|sudo|env|exec|command|time|timeout|nice|nohup|xargs|npx|bunx|uvx)$/s;
/** Those of them that take the next word as their value, as in `sudo -u deploy`. */
const LEAD_IN_WITH_VALUE = /^(-[ugsI]|--(user|signal|package)|\d*[<>]+)$/;
/** Options that come before a subcommand and take a value. */
const VALUE_OPTION =
  /^(-[nCRwac]|--(namespace|context|kube-context|kubeconfig|repo|prefix|filter|workspace|cwd|app|config|profile|region|project|registry))$/;
const SHELL = /^(ba|z|da)?sh$/;
const MAX_NESTING = 3;

function deployIn(words: string[], nesting: number): string | undefined {
  const start = words.findIndex(
    (word, index) => !LEAD_IN.test(word) && !LEAD_IN_WITH_VALUE.test(words[index - 1] ?? ''),
  );
  if (start < 0) return undefined;
  const [path = '', ...args] = words.slice(start);
  const program = path.slice(path.lastIndexOf('/') + 1).split('@')[0] ?? '';
  if (args.some((arg) => HARMLESS.test(arg))) return undefined;
  if (program === 'vercel' && args.includes('--prod') && !args.includes('build')) return 'vercel --prod';
  if (program === 'docker' && args.includes('build') && args.includes('--push')) return 'docker build --push';

  const operands = args.filter((arg, index) => !arg.startsWith('-') && !VALUE_OPTION.test(args[index - 1] ?? ''));
  if (nesting < MAX_NESTING) {
    const script = args.findIndex((arg) => /^-[a-z]*c$/.test(arg)) + 1;
    if (SHELL.test(program) && script > 0) return findDeploy(args[script] ?? '', nesting + 1);
    if (program === 'eval') return findDeploy(args.join(' '), nesting + 1);
    const runsAnother = program.startsWith('python') ? args[0] === '-m' : args[0] === 'exec' || args[0] === 'dlx';
    if (runsAnother) return deployIn(args.slice(1), nesting + 1);
  }
  const subcommands = SUBCOMMANDS.get(program);
  const match = subcommands && new RegExp(`^(${subcommands})(?= |$)`).exec(operands.join(' '));
  return match ? `${program} ${match[0]}` : undefined;
}

function findDeploy(script: string, nesting = 0): string | undefined {
  return simpleCommands(script)
    .map((words) => deployIn(words, nesting))
    .find(Boolean);
}

/** A whole-word match in any case: `prod` is in `prod-db` and `PROD_URL`, but not in `product`. */
function mentions(text: string, target: string): boolean {
  const literal = target.replace(/[\\^$.*+?()[\]{}|/]/g, '\\$&');
  return new RegExp(`(?<![a-z0-9])${literal}(?![a-z0-9])`, 'i').test(text);
}

/** This catches mistakes. What stops a determined stage is that it holds no credentials beyond its secrets. */
export function checkForbidden(stage: StageDraft, protectedTargets: string[], findings: Findings): void {
  const deploy = findDeploy(stage.cmd ?? '');
  if (deploy) {
    const message = `${quote(deploy)} deploys or merges, which a scheduled stage may not do. Do that from CI instead.`;
    findings.at('cmd').add(message, 'forbidden_stage');
  }
  const { name, cmd, prompt, promptFile, secrets, env = {} } = stage;
  const texts = { name, cmd, prompt, promptFile, secrets: secrets?.join(' '), env: Object.entries(env).join(' ') };
  for (const target of protectedTargets.map((name) => name.trim()).filter(Boolean)) {
    for (const [key] of Object.entries(texts).filter(([, text = '']) => mentions(text, target))) {
      const message = `This stage names ${quote(target)}, which the operator protects. Remove it, or ask the operator.`;
      findings.at(key).add(message, 'forbidden_stage');
    }
  }
}
