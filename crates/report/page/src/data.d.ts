// The shapes that the modules of src/page write.

type Place = [file: number, line: number];
type Dim3 = [x: number, y: number, z: number];

interface Page {
  title: string;
  provenance: string;
  ending: string | null;
  shader: boolean;
  files: { name: string; path: string; library: boolean; text: string | null }[];
  kernels: Kernel[];
  lead: Lead;
  key: [term: string, meaning: string][];
  launches: LaunchRow[];
  notices: [severity: "warning" | "fault", message: string][];
}

interface Lead {
  times: {
    title: string;
    total: string;
    measure: string;
    rows: TimeRow[];
    unprofiled: string | null;
  } | null;
  title: string;
  remark: string;
  findings: Finding[];
  lesser: Finding[];
}

interface TimeRow {
  kernel: number | null;
  amount: string;
  share: number;
  launches: number;
  idle: string;
  limit: string;
  caller: string;
  name: string;
}

interface Finding {
  kernel: number;
  view: number;
  line: number | null;
  instruction: number | null;
  label: string;
  source: string;
  figure: [share: string, measure: string];
  stake: string;
  advice: string;
}

type LaunchRow = [
  launch: number,
  kernel: number,
  view: number | null,
  grid: Dim3,
  block: Dim3,
  executed: number,
  diverged: number | null,
  efficiencies: (number | null)[],
];

interface Kernel {
  name: string;
  fullName: string;
  cost: TimeRow;
  folded: boolean;
  owner: "user" | "both" | "library";
  instructions: [offset: number, text: string, places: Place[]][];
  views: View[];
  machineCode: { title: string; resources: string; listing: string[] } | null;
}

type CountRow = [
  index: number,
  executed: number,
  idle: number,
  outcomes: (number | null)[] | null,
  time: number | null,
];

interface View {
  label: string;
  launch: number | null;
  shape: string;
  wave: number;
  warps: number | null;
  executed: number;
  idle: number;
  branchEfficiency: number | null;
  flowEfficiency: number | null;
  time: string | null;
  cost: string;
  outcomes: [label: string, count: number][];
  waste: [label: string, count: number][];
  estimated: boolean;
  remarks: string[];
  counts: CountRow[];
  lines: Line[];
  costs: Costs;
  samples: Samples | null;
}

interface Costs {
  whatIfs: WhatIf[];
  hottest: HotLine[];
  remarks: string[];
  lineTimes: [place: Place, share: string][];
  accesses: Access[];
}

type Access = [instruction: number, faults: string[], traffic: string];

interface Subject {
  label: string;
  place: Place | null;
  instruction: number;
}

interface WhatIf extends Subject {
  line: number | null;
  rewrite: string;
  gains: [asLaunched: string, atFullSize: string];
  verdict: "advised" | "slower" | null;
}

interface HotLine extends Subject {
  source: string;
  time: string | null;
  instructions: [all: string | null, inCalls: string | null, inLocalMemory: string | null];
  faults: string[];
}

interface Line {
  label: string;
  place: Place | null;
  source: string;
  fate: string;
  splits: string | null;
  wasted: number;
  best: string | null;
  trips: [range: string, share: number, text: string][];
  worthwhile: boolean;
  advice: string;
  select: string | null;
  instructions: number[];
  costliest: number | null;
}

interface Samples {
  grid: Dim3;
  block: Dim3;
  warpsPerBlock: number;
  pixels: { size: [number, number]; tile: [number, number]; upward?: boolean } | null;
  picture: string | null;
  traces: Trace[];
  map: CellMap | null;
  lines: { cells: number[]; isComplete: boolean; trace: [trace: number, stroke: number] | null }[];
}

interface Trace {
  number: number;
  cell: number | null;
  idle: number;
  skipped: number;
  truncated: boolean;
  strokes: [first: number, length: number, active: string, working: string, event: string | null][];
}

interface CellMap {
  warpsPerCell: number;
  tile: [across: number, down: number] | null;
  idle: (number | null)[];
  diverged: number[];
}

interface DiffPage {
  sides: { title: string; provenance: string; ending: string | null }[];
  total: string | null;
  tally: string;
  kernels: DiffKernel[];
}

interface DiffKernel {
  name: string;
  verdict: string;
  differs: boolean;
  figures: [name: string, before: string, after: string][];
  remarks: string[];
  lines: { place: string; source: string; label: string; facts: (LineFacts | null)[] }[];
  files: FilePair[];
}

interface LineFacts {
  fate: string;
  splits: string | null;
  idle: string;
}

interface FilePair {
  names: (string | null)[];
  rows: [before: SourceLine | null, after: SourceLine | null, isEdited: boolean][];
}

interface SourceLine {
  number: number;
  text: string;
  time: string | null;
  instructions: string | null;
  conditional: LineFacts | null;
  heat: number;
  faults: string[];
}
