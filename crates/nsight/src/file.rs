//! Reads an .ncu-rep file: its cubins, and each launch's counts by address.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use profile::Dim3;
use prost::Message;

use crate::{Problem, messages, zstandard};

const MAGIC: &[u8; 4] = b"NVR\0";
const VERSION: u32 = 7;
/// A block holds one cubin or one launch.
pub const MAX_BLOCK_BYTES: u32 = 1 << 30;
pub const LANES: u64 = 32;

/// The per-instruction metrics, in the order of [`Measured`]'s fields.
pub const METRICS: [&str; 5] = [
    "inst_executed",
    "thread_inst_executed",
    "thread_inst_executed_true",
    "smsp__branch_targets_threads_divergent",
    "smsp__branch_targets_threads_uniform",
];

/// Those of memory traffic, in the order of [`profile::InstructionCounts::MEMORY`].
pub const MEMORY_METRICS: [&str; 5] = [
    "memory_l2_theoretical_sectors_global",
    "memory_l2_theoretical_sectors_global_ideal",
    "memory_l1_wavefronts_shared",
    "memory_l1_wavefronts_shared_ideal",
    "memory_l2_theoretical_sectors_local",
];

/// A launch's time, in nanoseconds.
pub const DURATION: &str = "gpu__time_duration.sum";

/// What the GPU counted at one address.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Measured {
    pub executed: u64,
    pub threads: u64,
    pub threads_on: u64,
    pub divergent_targets: u64,
    /// Issues at which a branch kept its lanes together. Nsight's own sections leave it out.
    pub uniform: Option<u64>,
    /// Of [`MEMORY_METRICS`]. A report has each only at instructions that can reach its space.
    pub memory: [Option<u64>; 5],
}

impl Measured {
    /// Within these bounds, sums and products of counts cannot overflow.
    fn is_possible(&self) -> bool {
        self.executed < 1 << 48
            && self.threads <= self.executed * LANES
            && self.threads_on <= self.threads
            && self.divergent_targets <= self.threads
    }
}

/// What a report holds.
#[derive(Debug, Default)]
pub struct Recording {
    pub(crate) program: Option<String>,
    pub(crate) devices: Vec<String>,
    pub(crate) profiler: String,
    pub(crate) cubins: Vec<Vec<u8>>,
    /// The source files that were saved in the report, by path.
    pub(crate) sources: HashMap<String, Vec<u8>>,
    pub(crate) launches: Vec<RecordedLaunch>,
    /// Launches that were profiled without the per-instruction metrics.
    pub(crate) uncounted: usize,
}

#[derive(Debug)]
pub struct RecordedLaunch {
    pub symbol: String,
    /// An index into the cubins; `None` in a report made with `--import-sass no`.
    pub cubin: Option<usize>,
    pub grid: Dim3,
    pub block: Dim3,
    pub seconds: u64,
    pub nanoseconds_taken: Option<u64>,
    /// For each function that ran, by symbol: its counts by offset.
    pub functions: BTreeMap<String, Vec<(u64, Measured)>>,
}

#[derive(Default)]
struct LoadedModule {
    cubin: Option<usize>,
    functions: BTreeMap<u64, String>,
}

#[derive(Default)]
struct Reader {
    recording: Recording,
    metric_names: Vec<String>,
    /// By process and reference.
    modules: HashMap<(u32, u64), LoadedModule>,
}

/// By its name, or by how it starts. A pipe is left unread.
pub fn is_report(path: &Path) -> bool {
    let start = || read_array(&mut File::open(path)?);
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    matches!(extension.to_str(), Some("ncu-rep" | "ncu-repz"))
        || path.is_file() && start().is_ok_and(|start| &start == MAGIC)
}

impl Recording {
    /// Reads an `.ncu-rep` file, or an `.ncu-repz` file, which is one compressed with Zstandard.
    pub fn read(mut file: impl BufRead) -> Result<Recording, Problem> {
        if file.fill_buf()?.starts_with(zstandard::MAGIC) {
            Recording::read_plain(BufReader::new(zstandard::Frames::new(file)))
        } else {
            Recording::read_plain(file)
        }
    }

    fn read_plain(mut file: impl BufRead) -> Result<Recording, Problem> {
        if &read_array(&mut file)? != MAGIC {
            return Err(Problem::Foreign);
        }
        let messages::FileHeader { version } = read_message(&mut file)?;
        if version != VERSION {
            return Err(Problem::OtherVersion { found: version, known: VERSION });
        }
        let mut reader = Reader::default();
        while !file.fill_buf()?.is_empty() {
            reader.read_block(&mut file)?;
        }
        let recording = reader.recording;
        let is_useless = recording.launches.is_empty() && recording.uncounted > 0;
        if is_useless { Err(Problem::Uncounted) } else { Ok(recording) }
    }
}

impl Reader {
    fn read_block(&mut self, file: &mut impl Read) -> Result<(), Problem> {
        let header: messages::BlockHeader = read_message(file)?;
        let process = header.process.unwrap_or_default();
        if !process.name.is_empty() {
            self.recording.program.get_or_insert(process.name);
        }
        self.metric_names.extend(header.metric_names.unwrap_or_default().strings);
        self.note_session(header.session.unwrap_or_default());
        let payload = read_bytes(file, header.payload_bytes)?;
        let mut payload = payload.as_slice();
        for _ in 0..header.modules {
            self.add_module(process.id, read_message(&mut payload)?);
        }
        for _ in 0..header.launches {
            self.add_launch(process.id, read_message(&mut payload)?)?;
        }
        Ok(())
    }

    fn note_session(&mut self, session: messages::Session) {
        for device in session.devices {
            if !self.recording.devices.contains(&device.name) {
                self.recording.devices.push(device.name);
            }
        }
        if let Some(version) =
            session.versions.iter().find(|version| version.of.starts_with("Nsight"))
        {
            let number = version.number.split(' ').next().unwrap_or_default();
            self.recording.profiler = format!("Nsight Compute {number}");
        }
    }

    fn add_module(&mut self, process: u32, message: messages::Module) {
        let module = self.modules.entry((process, message.reference)).or_default();
        if !message.cubin.is_empty() {
            let cubins = &mut self.recording.cubins;
            let index =
                cubins.iter().position(|cubin| *cubin == message.cubin).unwrap_or_else(|| {
                    cubins.push(message.cubin);
                    cubins.len() - 1
                });
            *module = LoadedModule { cubin: Some(index), ..LoadedModule::default() };
        }
        let functions = message.loaded.unwrap_or_default().functions;
        module
            .functions
            .extend(functions.into_iter().map(|function| (function.address, function.symbol)));
        for file in message.sources.unwrap_or_default().files {
            if !file.text.is_empty() {
                self.recording.sources.insert(file.path, file.text);
            }
        }
    }

    fn add_launch(&mut self, process: u32, launch: messages::Launch) -> Result<(), Problem> {
        let Some(counted) = self.counts_by_address(&launch) else {
            self.recording.uncounted += 1;
            return Ok(());
        };
        if !counted.iter().all(|(_, counts)| counts.is_possible()) {
            return Err(Problem::Inconsistent(format!("{} has impossible counts", launch.symbol)));
        }
        let duration = self.metric(&launch, DURATION).and_then(|metric| metric.value.as_ref());
        let nanoseconds_taken = duration.map(|value| value.integer.max(value.real as u64));
        let module = self.modules.entry((process, launch.module.reference)).or_default();
        let mut functions = BTreeMap::<String, Vec<_>>::new();
        for (address, counts) in counted {
            // What lies before every function gets an offset that no listing has.
            let (start, symbol) =
                module.functions.range(..=address).next_back().unwrap_or((&0, &launch.symbol));
            functions.entry(symbol.clone()).or_default().push((address - start, counts));
        }
        self.recording.launches.push(RecordedLaunch {
            cubin: module.cubin,
            grid: size(&launch.grid)?,
            block: size(&launch.block)?,
            seconds: launch.time,
            nanoseconds_taken,
            symbol: launch.symbol,
            functions,
        });
        Ok(())
    }

    fn metric<'a>(&self, launch: &'a messages::Launch, name: &str) -> Option<&'a messages::Metric> {
        launch.metrics.iter().find(|metric| {
            self.metric_names.get(metric.name as usize).is_some_and(|known| known == name)
        })
    }

    /// The instructions that ran, or `None` if a metric that every count needs is missing.
    fn counts_by_address(&self, launch: &messages::Launch) -> Option<Vec<(u64, Measured)>> {
        let by_address = |name| -> Option<BTreeMap<u64, u64>> {
            let instances = self.metric(launch, name)?.instances.iter();
            Some(
                instances
                    .map(|instance| (instance.address.integer, instance.count.integer))
                    .collect(),
            )
        };
        let [executed, threads, threads_on, divergent, uniform] = METRICS.map(by_address);
        let memory = MEMORY_METRICS.map(by_address);
        let (threads, threads_on, divergent) = (threads?, threads_on?, divergent?);
        let ran = executed?.into_iter().filter(|&(_, executed)| executed > 0);
        let counts = ran.map(|(address, executed)| {
            let at = |column: &BTreeMap<u64, u64>| column.get(&address).copied().unwrap_or(0);
            let counts = Measured {
                executed,
                threads: at(&threads),
                threads_on: at(&threads_on),
                divergent_targets: at(&divergent),
                uniform: uniform.as_ref().map(at),
                memory: memory.each_ref().map(|column| column.as_ref()?.get(&address).copied()),
            };
            (address, counts)
        });
        Some(counts.collect())
    }
}

fn size(size: &messages::Size) -> Result<Dim3, Problem> {
    match [size.x, size.y, size.z].map(u32::try_from) {
        [Ok(x), Ok(y), Ok(z)] => Ok(Dim3([x, y, z])),
        _ => Err(Problem::Inconsistent("a launch is too large".into())),
    }
}

fn read_array(file: &mut impl Read) -> io::Result<[u8; 4]> {
    let mut bytes = [0; 4];
    file.read_exact(&mut bytes).map(|()| bytes)
}

/// Allocates only what the file really holds, whatever length it claims.
fn read_bytes(file: &mut impl Read, len: u32) -> Result<Vec<u8>, Problem> {
    if len > MAX_BLOCK_BYTES {
        return Err(Problem::TooLarge);
    }
    let mut bytes = Vec::new();
    file.take(len.into()).read_to_end(&mut bytes)?;
    if bytes.len() == len as usize { Ok(bytes) } else { Err(Problem::Truncated) }
}

fn read_message<M: Message + Default>(file: &mut impl Read) -> Result<M, Problem> {
    let len = u32::from_le_bytes(read_array(file)?);
    Ok(M::decode(read_bytes(file, len)?.as_slice())?)
}
