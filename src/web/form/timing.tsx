import type { VNode } from 'preact';
import { withQuery } from '../api';
import { relative } from '../format';
import { Card, Prose } from '../parts/basics';
import { useRemote } from '../remote';
import type { Draft, DraftProps } from './draft';
import { Field } from './field';

export function Timing({ draft, change }: DraftProps): VNode {
  const { cron, at, timezone } = draft;
  const presets = useRemote<'calendar.presets'>('/presets').data ?? [];
  const zones = useRemote<'calendar.zones'>('/zones').data ?? [];
  return (
    <Card title="When">
      <div class="fields">
        <div class="choices" role="group" aria-label="Presets">
          {presets.map((preset) => (
            <button
              type="button"
              aria-pressed={preset.cron === cron}
              title={preset.description}
              onClick={() => change({ cron: preset.cron, at: undefined })}
            >
              {preset.name}
            </button>
          ))}
          <button
            type="button"
            aria-pressed={at !== undefined}
            onClick={() => change({ cron: undefined, at: at ?? '' })}
          >
            once
          </button>
        </div>
        <div class="row">
          {at === undefined ? (
            <Field
              label="Cron"
              mono
              required
              value={cron}
              onInput={(value) => change({ cron: value })}
              hint="Minute, hour, day, month, weekday."
            />
          ) : (
            <Field
              label="Date and time"
              mono
              required
              value={at}
              onInput={(value) => change({ at: value })}
              hint="As 2030-01-31T09:00, in the time zone."
            />
          )}
          <Field
            label="Time zone"
            required
            list="zones"
            value={timezone}
            onInput={(value) => change({ timezone: value })}
            hint="Type a city to search."
          />
        </div>
        <datalist id="zones">
          {zones.map((zone) => (
            <option value={zone} />
          ))}
        </datalist>
      </div>
    </Card>
  );
}

export function NextFirings({ draft: { cron, timezone } }: { draft: Draft }): VNode {
  const { data, problems } = useRemote<'calendar.preview'>(
    cron?.trim() ? withQuery('/preview', { cron, timezone }) : undefined,
    { settleMs: 150 },
  );
  return (
    <Card title="Next firings" aside={data?.timezone}>
      <div class="fields" aria-live="polite">
        {!cron?.trim() && (
          <p class="quiet">
            {cron === undefined ? 'It fires once, at the given time.' : 'Pick a preset, or type a cron expression.'}
          </p>
        )}
        {problems?.map(({ message }) => (
          <p class="bad">
            <Prose text={message} />
          </p>
        ))}
        {data && !problems && (
          <>
            <b>{data.description}</b>
            <ol class="firings">
              {data.firings.map(({ at, local }) => (
                <li>
                  <time dateTime={at}>{local}</time> <span class="quiet">{relative(at)}</span>
                </li>
              ))}
            </ol>
          </>
        )}
      </div>
    </Card>
  );
}
