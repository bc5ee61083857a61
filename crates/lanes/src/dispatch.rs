//! Runs generic code on the path that was chosen at run time.

use crate::path::Kind;
use crate::{Path, Portable, Simd};
#[cfg(target_arch = "x86_64")]
use crate::{avx2::Avx2, avx512::Avx512, path::with_features};

/// Work to be compiled once for each path. Mark `run` with `#[inline(always)]`.
pub trait Job {
    type Output;

    fn run<S: Simd>(self, simd: S) -> Self::Output;
}

impl Path {
    pub fn run<J: Job>(self, job: J) -> J::Output {
        match self.0 {
            // SAFETY: a `Path` of this kind exists only once its features are detected.
            #[cfg(target_arch = "x86_64")]
            Kind::Avx512 => unsafe { run_avx512(job, Avx512::assume()) },
            // SAFETY: as above.
            #[cfg(target_arch = "x86_64")]
            Kind::Avx2 => unsafe { run_avx2(job, Avx2::assume()) },
            Kind::Portable => job.run(Portable),
        }
    }
}

#[cfg(target_arch = "x86_64")]
with_features!(
    Avx512,
    fn run_avx512<J: Job>(job: J, simd: Avx512) -> J::Output {
        job.run(simd)
    }
);

#[cfg(target_arch = "x86_64")]
with_features!(
    Avx2,
    fn run_avx2<J: Job>(job: J, simd: Avx2) -> J::Output {
        job.run(simd)
    }
);
