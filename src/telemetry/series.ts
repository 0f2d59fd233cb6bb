// Numbers by label, in the plain form that prom-client's aggregator takes.
const PREFIX = 'gatewarden_';
const MOST_SERIES = 1_000;
const MOST_HISTOGRAMS = 64;
/** Stands for every label past the limit. */
const OTHER = 'other';

interface Sample {
  labels: Record<string, string | number>;
  value: number;
  metricName?: string;
}

export interface Family {
  name: string;
  help: string;
  type: 'counter' | 'gauge' | 'histogram';
  aggregator: 'first';
  values: Sample[];
}

export function family(type: Family['type'], name: string, help: string, values: Sample[]): Family {
  return { name: PREFIX + name, help, type, aggregator: 'first', values };
}

export function gauge(name: string, help: string, values: number | Sample[]): Family {
  return family('gauge', name, help, typeof values === 'number' ? [{ labels: {}, value: values }] : values);
}

export class Tally {
  readonly #samples = new Map<string, Sample>();
  readonly #labelNames: readonly string[];
  readonly #most: number;
  readonly family: () => Family;

  constructor(name: string, help: string, labelNames: readonly string[] = [], most = MOST_SERIES) {
    this.#labelNames = labelNames;
    this.#most = most;
    this.family = () => family('counter', name, help, [...this.#samples.values()]);
    // An alert on an increase needs to have seen the zero.
    if (labelNames.length === 0) this.#start([]);
  }

  add(...labels: string[]): void {
    const sample =
      this.#samples.get(labels.join('\n')) ??
      this.#start(this.#samples.size < this.#most ? labels : labels.map(() => OTHER));
    sample.value += 1;
  }

  /** Shows a series at zero before its first count, which `increase()` would otherwise miss. */
  expect(...labels: string[]): void {
    if (this.#samples.size < this.#most) this.#start(labels);
  }

  #start(values: string[]): Sample {
    const labels = Object.fromEntries(this.#labelNames.map((name, index) => [name, values[index] ?? OTHER]));
    const sample = this.#samples.get(values.join('\n')) ?? { labels, value: 0 };
    this.#samples.set(values.join('\n'), sample);
    return sample;
  }
}

interface Distribution {
  sum: number;
  count: number;
  buckets: { le: number; count: number }[];
}

export class Histogram {
  readonly #byLabel = new Map<string, Distribution>();
  readonly #bounds: readonly number[];
  readonly family: () => Family;

  constructor(name: string, help: string, labelName: string, bounds: readonly number[]) {
    this.#bounds = bounds;
    const samples = ([label, { sum, count, buckets }]: [string, Distribution]): Sample[] => {
      const sample = (suffix: string, value: number, more = {}): Sample => ({
        metricName: `${PREFIX}${name}_${suffix}`,
        labels: { [labelName]: label, ...more },
        value,
      });
      return [
        ...buckets.map((bucket) => sample('bucket', bucket.count, { le: bucket.le })),
        sample('bucket', count, { le: '+Inf' }),
        sample('sum', sum),
        sample('count', count),
      ];
    };
    this.family = () => family('histogram', name, help, [...this.#byLabel].flatMap(samples));
  }

  expect(label: string): Distribution {
    const key = this.#byLabel.has(label) || this.#byLabel.size < MOST_HISTOGRAMS ? label : OTHER;
    const distribution = this.#byLabel.get(key) ?? {
      sum: 0,
      count: 0,
      buckets: this.#bounds.map((le) => ({ le, count: 0 })),
    };
    this.#byLabel.set(key, distribution);
    return distribution;
  }

  observe(label: string, value: number): void {
    const distribution = this.expect(label);
    distribution.sum += value;
    distribution.count += 1;
    for (const bucket of distribution.buckets) if (value <= bucket.le) bucket.count += 1;
  }
}
