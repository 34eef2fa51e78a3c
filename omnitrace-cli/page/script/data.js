// What the command has put into the page. Times are nanoseconds, and moments count from the run's start.

/**
 * @typedef {object} Data One of the two is there.
 * @property {Report} [report]
 * @property {Diff} [diff]
 */

/**
 * @typedef {object} Report
 * @property {About} about
 * @property {Process[]} processes
 * @property {{from_ns: number, to_ns: number, step_ns: number}} grid The intervals.
 * @property {{process: number, thread: number, device: number | null}[]} tracks
 * @property {number} last_thread The threads from this number on share a track.
 * @property {StoredTree} regions
 * @property {StoredTree} samples It has a node for each line.
 * @property {StoredTree} work Kernels and copies, below the regions that launched them.
 * @property {Region[]} functions
 * @property {SourceFile[]} sources By the numbers in the samples' nodes.
 * @property {Gauge[]} gauges
 * @property {{tree: StoredTree, ranks: [rank: number, ns: number][], holders: Holder[]} | null} critical_path
 * @property {Diagnosis | null} diagnosis
 * @property {{devices: Device[], idle_in: [name: string, ns: number][]} | null} gpus
 * @property {{block: number, pairs: Pair[]} | null} traffic A rank there stands for `block` ranks.
 * @property {{candidates: Candidate[], measure: string, experiments: number, notes: string[]} | null} causal
 * @property {string[]} overhead
 * @property {string[]} notes What the recording lacks.
 * @property {string[]} left_out What the page lacks.
 */

/**
 * @typedef {object} Candidate A target of causal profiling. The percentages are reductions in time.
 * @property {string} name
 * @property {{by_percent: number, program_percent: number, low_percent: number | null, high_percent: number | null,
 *   experiments: number}[]} speedups
 * @property {boolean} contention
 * @property {boolean} too_few_data
 */

/**
 * @typedef {object} About
 * @property {string} program
 * @property {string} command
 * @property {string} started
 * @property {string} version
 * @property {number} hosts
 * @property {string[]} remarks
 * @property {string} folder Quoted for a shell, as the filter's texts are.
 * @property {{has_ranks: boolean, threads: number[] | null, from_ns: number | null, to_ns: number | null,
 *   name: string | null, category: string | null}} filter
 * @property {{view: string, search: string, sampled: boolean}} opens
 */

/**
 * @typedef {object} Process
 * @property {string} label
 * @property {string} program
 * @property {number | null} rank
 * @property {number} pid
 * @property {string} host
 * @property {number} start_ns
 * @property {number} end_ns
 * @property {number} thread_count
 * @property {[number, number] | null} gap What its timeline lacks.
 * @property {Record<string, string>} threads Names by number.
 */

/** @typedef {"work" | "wait" | "launch"} Kind */

/**
 * @typedef {object} StoredNode
 * @property {number | null} parent
 * @property {string} name
 * @property {Kind} kind
 * @property {[file: number, line: number] | null} line
 * @property {number} calls
 * @property {number} total_ns
 * @property {number} own_ns
 * @property {number} incomplete
 * @property {number[] | null} percentiles p50, p90, p99 and p99.9.
 * @property {(number | null)[]} metrics
 */

/**
 * @typedef {object} StoredTree
 * @property {StoredNode[]} nodes Parents come first.
 * @property {{name: string, unit: string, description: string}[]} metrics
 * @property {number[]} by_track Rows of track, node, calls, total and own time, in the order of the tracks.
 * @property {number[]} cells Rows of track, node, interval, own time, calls begun and calls ended, in that order.
 */

/** @typedef {{ns: number, begin_ns: number, process: number, thread: number, fields: string}} Call */
/**
 * All the calls of one name. Each bar has a duration, and the calls from there to the next bar's.
 * @typedef {StoredNode & {place: string | null, is_async: boolean, bars: [number, number][], slowest: Call[]}} Region
 */
/** @typedef {{path: string, lines: Record<string, string>, error: string | null}} SourceFile */
/** @typedef {{process: number, thread: number | null, intervals: [number, number][]}} Holder A device has no thread. */
/** @typedef {[from: number, to: number, messages: number, bytes: number]} Pair */

/**
 * @typedef {object} Gauge
 * @property {string} name
 * @property {string} unit
 * @property {string} description
 * @property {number} process
 * @property {number} count
 * @property {[ns: number, value: number][]} readings The lowest and the highest are among them.
 */

/**
 * @typedef {object} Finding
 * @property {string} kind
 * @property {string} region
 * @property {number | null} rank
 * @property {number | null} thread
 * @property {number} saving_ns
 * @property {string} text
 * @property {string} fix
 * @property {string[]} evidence
 * @property {"regions" | "samples" | "latency" | "timeline"} more
 */

/**
 * @typedef {object} Diagnosis
 * @property {number} elapsed_ns
 * @property {Finding[]} findings
 * @property {string[]} held_up
 * @property {[name: string, ns: number] | null} longest
 * @property {string | null} hot_line
 * @property {{parallel: number, load_balance: number, communication: number} | null} efficiency
 * @property {{title: string, head: string[], rows: string[][], left_out: number}[]} collectives Names come last.
 */

/**
 * @typedef {object} Device
 * @property {number} process
 * @property {number} device
 * @property {number} from_ns
 * @property {number} to_ns
 * @property {boolean} is_steady
 * @property {number} steps How many, if the program marks them; else 0.
 * @property {number[]} parts_ns Busy, and idle for each of four reasons.
 */

/** @typedef {{folders: string[], limit: number | null, answers: Answer[]}} Diff */

/**
 * @typedef {object} Answer
 * @property {string | null} benchmark
 * @property {string} method
 * @property {string} unit
 * @property {boolean} nests A path's figure includes those below it.
 * @property {string[]} losses
 * @property {number | null} explained_by
 * @property {number} left_out
 * @property {[parent: number | null, name: string][]} paths The first is the whole run.
 * @property {Change[]} changes The one that matters most comes first.
 */

/**
 * @typedef {object} Change
 * @property {number} path
 * @property {number | null} before
 * @property {number | null} after
 * @property {number} growth
 * @property {number | null} noise
 * @property {boolean} is_regression
 * @property {boolean} is_life
 */

/** @returns {Promise<Data>} */
export async function load() {
  const packed = atob(document.getElementById("data")?.textContent ?? "");
  const bytes = new Uint8Array(packed.length);
  for (let at = 0; at < packed.length; at++) bytes[at] = packed.charCodeAt(at);
  return new Response(new Response(bytes).body?.pipeThrough(new DecompressionStream("gzip"))).json();
}
