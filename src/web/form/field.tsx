import type { VNode } from 'preact';
import { useId } from 'preact/hooks';

interface FieldProps {
  label: string;
  value: string | undefined;
  onInput?: (value: string) => void;
  hint?: string;
  placeholder?: string;
  required?: boolean;
  disabled?: boolean;
  rows?: number;
  list?: string;
  mono?: boolean;
}

export function Field({ label, value = '', onInput, hint, rows, list, mono, ...rest }: FieldProps): VNode {
  const id = useId();
  const shared = {
    ...rest,
    id,
    value,
    class: mono ? 'mono' : undefined,
    spellcheck: false,
    autocapitalize: 'off' as const,
    'aria-describedby': hint && `${id}-hint`,
    onInput: (event: Event) => onInput?.((event.target as HTMLInputElement).value),
  };
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {rows ? <textarea rows={rows} {...shared} /> : <input list={list} autocomplete="off" {...shared} />}
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}
