//! The SIMD paths: the instruction sets for which the simulators are compiled.

use std::fmt;

/// A path that this CPU can run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Path(pub(crate) Kind);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    #[cfg(target_arch = "x86_64")]
    Avx512,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    Portable,
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("{} is `{asked}`, but this CPU offers: {offered}", Path::VARIABLE)]
pub struct PathError {
    asked: String,
    offered: String,
}

/// Declares a function with the CPU features of a path: those that `Path::available` checks.
#[cfg(target_arch = "x86_64")]
macro_rules! with_features {
    (Avx2, $function:item) => {
        #[target_feature(enable = "avx2,fma,f16c,bmi1,bmi2,lzcnt,popcnt")]
        $function
    };
    (Avx512, $function:item) => {
        #[target_feature(enable = "avx2,fma,f16c,bmi1,bmi2,lzcnt,popcnt")]
        #[target_feature(enable = "avx512f,avx512bw,avx512cd,avx512dq,avx512vl")]
        $function
    };
}
#[cfg(target_arch = "x86_64")]
pub(crate) use with_features;

impl Path {
    pub const PORTABLE: Path = Path(Kind::Portable);

    /// The environment variable that forces a path.
    pub const VARIABLE: &str = "LANESCOPE_SIMD";

    /// Fastest first.
    pub fn available() -> Vec<Path> {
        let mut paths = vec![Path::PORTABLE];
        #[cfg(target_arch = "x86_64")]
        {
            macro_rules! detected {
                ($($feature:tt),*) => { $(is_x86_feature_detected!($feature))&&* };
            }
            if detected!("avx2", "fma", "f16c", "bmi1", "bmi2", "lzcnt", "popcnt") {
                paths.push(Path(Kind::Avx2));
                if detected!("avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl") {
                    paths.push(Path(Kind::Avx512));
                }
            }
        }
        paths.reverse();
        paths
    }

    /// The path that [`Path::VARIABLE`] names, or else the fastest.
    pub fn chosen() -> Result<Path, PathError> {
        let paths = Path::available();
        let Ok(asked) = std::env::var(Path::VARIABLE) else { return Ok(paths[0]) };
        paths.iter().copied().find(|path| path.name() == asked).ok_or_else(|| {
            let offered = paths.iter().map(|path| path.name()).collect::<Vec<_>>().join(", ");
            PathError { asked, offered }
        })
    }

    pub fn name(self) -> &'static str {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Kind::Avx512 => "avx512",
            #[cfg(target_arch = "x86_64")]
            Kind::Avx2 => "avx2",
            Kind::Portable => "portable",
        }
    }
}

impl fmt::Display for Path {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.name())
    }
}
