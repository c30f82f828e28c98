import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Automation } from '../../model/automation';
import type { Problem } from '../../protocol/problems';
import { path, problemsOf, request } from '../api';
import { changesOf, draftOf, newDraft } from '../form/draft';
import { Field } from '../form/field';
import { Limits } from '../form/limits';
import { Stages } from '../form/stages';
import { NextFirings, Timing } from '../form/timing';
import { useUnsaved } from '../form/unsaved';
import { Loaded, PageHead, Problems, Prose } from '../parts/basics';
import { useRemote } from '../remote';
import { automationPage, navigate } from '../router';

const OWNER_NOTES = {
  api: () => undefined,
  file: (source?: string) =>
    `This automation came from \`${source}\`. The next \`matins apply\` of that file replaces what you change here.`,
  repo: (source?: string) =>
    `This automation belongs to the recipe of the repo \`${source}\`, so it is read-only here. Change the recipe and push. You can still pause it and run it.`,
};

export function AutomationForm({ automation }: { automation?: Automation }): VNode {
  const [original] = useState(() => (automation ? draftOf(automation) : newDraft()));
  const { draft, change, restored, forget } = useUnsaved(`unsaved:${automation?.id ?? ''}`, original);
  const [problems, setProblems] = useState<Problem[]>([]);
  const [saving, setSaving] = useState(false);
  const readOnly = automation?.owner.kind === 'repo';
  const note = automation && OWNER_NOTES[automation.owner.kind](automation.owner.source);
  const back = automation ? automationPage(automation.id) : '/';

  async function save(): Promise<void> {
    setSaving(true);
    try {
      const { id } = automation
        ? await request<'automations.update'>(path`/automations/${automation.id}`, 'PATCH', changesOf(original, draft))
        : await request<'automations.create'>('/automations', 'POST', draft);
      forget();
      navigate(automationPage(id));
    } catch (error) {
      setProblems(problemsOf(error));
      setSaving(false);
    }
  }
  function submit(event: Event): void {
    event.preventDefault();
    if (!saving) void save();
  }

  return (
    <>
      <PageHead
        title={automation ? `Edit ${automation.id}` : 'New automation'}
        above={<a href={back}>{automation?.id ?? 'Schedules'}</a>}
      />
      {note && (
        <div class="notice warn">
          <p>
            <Prose text={note} />
          </p>
        </div>
      )}
      {restored && (
        <div class="notice">
          <p>Your unsaved changes are still filled in. Discard drops them.</p>
        </div>
      )}
      <form onSubmit={submit}>
        <fieldset class="editor" disabled={readOnly}>
          <div class="card fields">
            <div class="row">
              <Field
                label="Name"
                required
                disabled={Boolean(automation)}
                placeholder="nightly-deps"
                value={draft.name}
                onInput={(name) => change({ name: name.trim() })}
                hint="Lower-case letters, digits, - and _."
              />
              <Field
                label="Repo"
                disabled={Boolean(automation)}
                placeholder={automation ? 'None' : 'A git URL or path'}
                value={draft.repo}
                onInput={(repo) => change({ repo: repo || undefined })}
                hint="With none, stages run in an empty folder."
              />
            </div>
          </div>
          <Timing draft={draft} change={change} />
          <aside>
            <NextFirings draft={draft} />
          </aside>
          <Stages stages={draft.stages} change={(stages) => change({ stages })} />
          <Limits draft={draft} change={change} />
          <Problems problems={problems} />
          {!readOnly && (
            <div class="actions">
              <a class="button" href={back} onClick={forget}>
                Discard
              </a>
              <button class="primary" aria-disabled={saving}>
                {automation ? 'Save' : 'Create'}
              </button>
            </div>
          )}
        </fieldset>
      </form>
    </>
  );
}

export function EditPage({ id }: { id: string }): VNode {
  const remote = useRemote<'automations.get'>(path`/automations/${id}`);
  return <Loaded remote={remote}>{(automation) => <AutomationForm automation={automation} />}</Loaded>;
}
