// The shapes that the modules of src/page write.

type Place = [file: number, line: number];
type Dim3 = [x: number, y: number, z: number];

interface Page {
  title: string;
  provenance: string;
  ending: string | null;
  shader: boolean;
  files: { name: string; text: string | null }[];
  kernels: Kernel[];
  lead: Lead;
  key: [term: string, meaning: string][];
  launches: LaunchRow[];
  notices: string[];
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
  line: number | null;
  instruction: number | null;
  label: string;
  source: string;
  figure: string;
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
  lineTimes: [place: Place, share: number][];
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
  time: number | null;
  instructions: [all: number | null, inCalls: number | null, inLocalMemory: number | null];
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
  trips: [range: string, share: number][];
  worthwhile: boolean;
  advice: string;
  select: string | null;
  instructions: number[];
}

interface Samples {
  launch: number;
  grid: Dim3;
  warpsPerBlock: number;
  pixels: { size: [number, number]; tile: [number, number]; upward?: boolean } | null;
  picture: string | null;
  traces: Trace[];
  map: CellMap | null;
}

interface Trace {
  number: number;
  idle: number;
  truncated: boolean;
  strokes: [first: number, length: number, active: string, working: string, event: string | null][];
}

interface CellMap {
  warpsPerCell: number;
  idle: number[];
  diverged: number[];
  splits: { instruction: number; cells: number[] }[];
}
