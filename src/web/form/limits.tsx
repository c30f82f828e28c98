import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { Card } from '../parts/basics';
import type { DraftProps } from './draft';
import { Field } from './field';

export function Limits({ draft, change }: DraftProps): VNode {
  const [publishOptions] = useState(draft.publish ?? {});
  const cap = (field: 'runUsd' | 'monthUsd', label: string): VNode => (
    <label class="field">
      {label}
      <input
        type="number"
        min="0.01"
        step="any"
        placeholder="Not set"
        defaultValue={draft.budget?.[field]?.toString()}
        onInput={({ currentTarget: { value } }) => {
          const budget = { ...draft.budget, [field]: value === '' ? undefined : Number(value) };
          change({ budget: (budget.runUsd ?? budget.monthUsd) === undefined ? undefined : budget });
        }}
      />
    </label>
  );
  return (
    <Card title="Limits and publishing">
      <div class="fields">
        <div class="row">
          <Field
            label="Timeout"
            placeholder="Default"
            value={draft.timeout}
            onInput={(value) => change({ timeout: value || undefined })}
            hint="1h with an agent, else 6m."
          />
          <Field
            label="Grace"
            placeholder="Default"
            value={draft.grace}
            onInput={(value) => change({ grace: value || undefined })}
            hint="How late it may start."
          />
          {cap('runUsd', 'US$ a run')}
          {cap('monthUsd', 'US$ a month')}
        </div>
        <div class="checks">
          <label>
            <input
              type="checkbox"
              checked={Boolean(draft.publish)}
              onChange={(event) => change({ publish: event.currentTarget.checked ? publishOptions : undefined })}
            />
            Offer the run's change as a pull request
          </label>
          <label>
            <input
              type="checkbox"
              checked={draft.enabled}
              onChange={(event) => change({ enabled: event.currentTarget.checked })}
            />
            Enabled
          </label>
        </div>
      </div>
    </Card>
  );
}
