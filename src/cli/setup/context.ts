import type { Env } from '../../config/environment.ts';
import { ConfigError } from '../../config/errors.ts';

export interface TextOptions {
  hidden?: boolean;
  required?: boolean;
  suggestion?: string;
  /** Why an answer will not do, if it will not. The question is then asked again. */
  fault?: (answer: string) => string | undefined;
}

export interface Prompts {
  text(message: string, options?: TextOptions): Promise<string>;
  confirm(message: string, byDefault?: boolean): Promise<boolean>;
  select(message: string, options: readonly { value: string; label: string }[]): Promise<string>;
}

/** What a command knows of its process. */
export interface CommandContext {
  env: Env;
  cwd: string;
  /** The result, on standard output. */
  print(text: string): void;
  /** Everything else, on standard error. */
  say: (text: string) => void;
  /** Ends the process with a failure, once the command has said all it has to. */
  fail?(): void;
  /** Undefined when no person can answer. */
  prompts?: Prompts;
}

export interface CommonFlags {
  config?: string;
  json?: boolean;
}

/** The person pressed Ctrl-C at a question. */
export class Cancelled extends ConfigError {}

/** The person answered no to a fingerprint. */
export class Declined extends ConfigError {}

async function ask<Answer>(
  question: (inquirer: typeof import('@inquirer/prompts')) => Promise<Answer>,
): Promise<Answer> {
  try {
    return await question(await import('@inquirer/prompts'));
  } catch (error) {
    if (error instanceof Error && error.name === 'ExitPromptError')
      throw new Cancelled('Cancelled. Nothing was saved.');
    throw error;
  }
}

function terminalPrompts(): Prompts {
  const streams = { output: process.stderr };
  return {
    text: (message, { hidden, required, suggestion, fault } = {}) =>
      ask(({ input, password }) => {
        const validate = (answer: string): true | string =>
          answer.trim() === '' ? !required || 'This one is needed.' : (fault?.(answer.trim()) ?? true);
        return hidden
          ? password({ message, validate, mask: true }, streams)
          : input({ message, validate, default: suggestion }, streams);
      }),
    confirm: (message, byDefault = false) => ask(({ confirm }) => confirm({ message, default: byDefault }, streams)),
    select: (message, options) =>
      ask(({ select }) =>
        select({ message, choices: options.map(({ value, label }) => ({ value, name: label })) }, streams),
      ),
  };
}

export function processContext(): CommandContext {
  return {
    env: process.env,
    cwd: process.cwd(),
    print: (text) => console.log(text),
    say: (text) => console.error(text),
    fail: () => void (process.exitCode = 1),
    prompts: process.stdin.isTTY && process.stderr.isTTY ? terminalPrompts() : undefined,
  };
}

/** A commander parser for an option that may be given several times. */
export function repeated(value: string, earlier: readonly string[] = []): string[] {
  return [...earlier, value];
}

/** Reads a flag with a parser whose refusal does not say what it was reading. */
export function flagValue<Value>(flag: string, parse: (text: string) => Value, text: string): Value {
  try {
    return parse(text.trim());
  } catch (error) {
    throw error instanceof ConfigError ? new ConfigError(`${flag}: ${error.message}`) : error;
  }
}
