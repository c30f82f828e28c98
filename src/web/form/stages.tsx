import type { VNode } from 'preact';
import { useId, useState } from 'preact/hooks';
import { AGENT_NAMES, type Stage } from '../../protocol/definition';
import { Card } from '../parts/basics';
import { addStage, removeStage, renameStage, withRunner } from './draft';
import { Field } from './field';

interface Props {
  stages: Stage[];
  change: (stages: Stage[]) => void;
}

function StageFields({ stages, change, stage, index }: Props & { stage: Stage; index: number }): VNode {
  const { name, agent, cmd, prompt, promptFile, model, needs = [], ...unshown } = stage;
  const edit = (fields: Partial<Stage>): void => change(stages.with(index, { ...stage, ...fields }));
  const runnerId = useId();
  // On its way to a new name, the text may pass through another stage's.
  const [typed, setTyped] = useState<string | undefined>(undefined);
  function rename(value: string): void {
    const isTaken = stages.some((other) => other !== stage && other.name === value);
    setTyped(isTaken ? value : undefined);
    change(renameStage(stages, index, value));
  }
  const others = stages.filter((other) => other !== stage);
  return (
    <li class="fields" role="group" aria-label={`Stage ${index + 1}`}>
      <div class="row">
        <Field
          label="Stage name"
          required
          value={typed ?? name}
          onInput={rename}
          hint={typed === undefined ? undefined : `Another stage has this name, so this one is still "${name}".`}
        />
        <div class="field">
          <label for={runnerId}>Runs</label>
          <select
            id={runnerId}
            value={agent ?? ''}
            onChange={(event) =>
              change(stages.with(index, withRunner(stage, (event.currentTarget.value || undefined) as Stage['agent'])))
            }
          >
            <option value="">A shell command</option>
            {AGENT_NAMES.map((choice) => (
              <option value={choice}>The agent {choice}</option>
            ))}
          </select>
        </div>
        {agent && (
          <Field
            label="Model"
            placeholder="The agent's default"
            value={model}
            onInput={(value) => edit({ model: value || undefined })}
          />
        )}
      </div>
      {!agent && (
        <Field
          label="Command"
          mono
          required
          rows={3}
          placeholder="npm test"
          value={cmd}
          onInput={(value) => edit({ cmd: value })}
        />
      )}
      {agent && promptFile === undefined && (
        <Field
          label="Prompt"
          required
          rows={5}
          value={prompt}
          onInput={(value) => edit({ prompt: value })}
          hint="Nobody is there to answer, so say what done looks like."
        />
      )}
      {promptFile !== undefined && (
        <Field label="Prompt file" mono required value={promptFile} onInput={(value) => edit({ promptFile: value })} />
      )}
      {others.length > 0 && (
        <div class="checks">
          <b>After</b>
          {others.map((other) => (
            <label>
              <input
                type="checkbox"
                checked={needs.includes(other.name)}
                onChange={(event) =>
                  edit({
                    needs: event.currentTarget.checked
                      ? [...needs, other.name]
                      : needs.filter((need) => need !== other.name),
                  })
                }
              />
              {other.name}
            </label>
          ))}
          <button type="button" class="danger" onClick={() => change(removeStage(stages, index))}>
            Remove stage
          </button>
        </div>
      )}
      {Object.keys(unshown).length > 0 && <small>Kept as they are: {Object.keys(unshown).join(', ')}.</small>}
    </li>
  );
}

export const Stages = ({ stages, change }: Props): VNode => (
  <Card title="Stages" aside="Stages with nothing between them run side by side">
    <ol class="stages">
      {stages.map((stage, index) => (
        <StageFields key={`${index} of ${stages.length}`} stages={stages} change={change} stage={stage} index={index} />
      ))}
    </ol>
    <footer>
      <button type="button" onClick={() => change(addStage(stages))}>
        Add stage
      </button>
    </footer>
  </Card>
);
