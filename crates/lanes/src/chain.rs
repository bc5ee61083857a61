//! Threaded code: steps laid end to end, each of which jumps straight to the next.

use std::marker::PhantomData;
use std::mem::MaybeUninit;

use crate::path::Kind;
use crate::{Path, Portable, Simd};
#[cfg(target_arch = "x86_64")]
use crate::{avx2::Avx2, avx512::Avx512, path::with_features};

/// One operation with its operands, compiled once for each path.
pub trait Step<State>: Copy + Send + Sync + 'static {
    /// Returns false to abandon the chain. Mark it `#[inline(always)]`.
    fn run<S: Simd>(&self, simd: S, state: &mut State) -> bool;
}

type Word = MaybeUninit<u64>;
type Handler<State> = unsafe fn(*const Word, &mut State) -> bool;

#[repr(C, align(8))]
struct Link<State, T> {
    handler: Handler<State>,
    step: T,
}

/// Many chains in one buffer.
///
/// An optimised build turns each step's call of the next into a jump. Any other takes a stack
/// frame for each step, so keep a chain to a few hundred.
pub struct Chains<State> {
    path: Path,
    /// Links, of which the last is always an end.
    words: Vec<Word>,
    open: Entry,
    state: PhantomData<fn(&mut State)>,
}

/// Where a chain starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry(u32);

impl<State> Chains<State> {
    pub fn new(path: Path) -> Self {
        let mut chains = Chains { path, words: Vec::new(), open: Entry(0), state: PhantomData };
        chains.append(end::<State>, ());
        chains
    }

    /// Adds a step to the open chain.
    pub fn push<T: Step<State>>(&mut self, step: T) {
        let handler: Handler<State> = match self.path.0 {
            #[cfg(target_arch = "x86_64")]
            Kind::Avx512 => on_avx512::<State, T>,
            #[cfg(target_arch = "x86_64")]
            Kind::Avx2 => on_avx2::<State, T>,
            Kind::Portable => on_portable::<State, T>,
        };
        self.words.pop();
        self.append(handler, step);
        self.append(end::<State>, ());
    }

    /// Ends the open chain, and opens another.
    pub fn close(&mut self) -> Entry {
        let next = Entry(u32::try_from(self.words.len()).expect("chains are far below 32 GiB"));
        self.append(end::<State>, ());
        std::mem::replace(&mut self.open, next)
    }

    /// Returns false if a step abandoned the chain.
    ///
    /// # Safety
    /// `entry` came from `self.close()`.
    #[inline(always)]
    pub unsafe fn run(&self, entry: Entry, state: &mut State) -> bool {
        // SAFETY: an entry is the index of a link.
        unsafe { enter(self.words.as_ptr().add(entry.0 as usize), state) }
    }

    fn append<T: Copy>(&mut self, handler: Handler<State>, step: T) {
        const { assert!(align_of::<T>() <= align_of::<Word>()) };
        let at = self.words.len();
        self.words.resize(at + size_of::<Link<State, T>>() / size_of::<Word>(), Word::uninit());
        // SAFETY: the buffer has just grown by the link's size, and is aligned for it.
        unsafe {
            self.words.as_mut_ptr().add(at).cast::<Link<State, T>>().write(Link { handler, step })
        };
    }
}

/// # Safety
/// `link` points to a link within a `Chains<State>`.
#[inline(always)]
unsafe fn enter<State>(link: *const Word, state: &mut State) -> bool {
    // SAFETY: a link starts with the handler that `push` chose for its step and this CPU.
    unsafe { link.cast::<Handler<State>>().read()(link, state) }
}

/// # Safety
/// `link` points to a `Link<State, T>` within a `Chains<State>`.
#[inline(always)]
unsafe fn advance<State, T: Step<State>>(
    simd: impl Simd,
    link: *const Word,
    state: &mut State,
) -> bool {
    let link = link.cast::<Link<State, T>>();
    // SAFETY: another link follows every one but an end.
    unsafe { (*link).step.run(simd, state) && enter(link.add(1).cast(), state) }
}

fn end<State>(_: *const Word, _: &mut State) -> bool {
    true
}

unsafe fn on_portable<State, T: Step<State>>(link: *const Word, state: &mut State) -> bool {
    // SAFETY: `push` pairs this handler with a `T`.
    unsafe { advance::<State, T>(Portable, link, state) }
}

#[cfg(target_arch = "x86_64")]
with_features!(
    Avx2,
    unsafe fn on_avx2<State, T: Step<State>>(link: *const Word, state: &mut State) -> bool {
        // SAFETY: `push` pairs this handler with a `T`, on a CPU that has the path.
        unsafe { advance::<State, T>(Avx2::assume(), link, state) }
    }
);

#[cfg(target_arch = "x86_64")]
with_features!(
    Avx512,
    unsafe fn on_avx512<State, T: Step<State>>(link: *const Word, state: &mut State) -> bool {
        // SAFETY: `push` pairs this handler with a `T`, on a CPU that has the path.
        unsafe { advance::<State, T>(Avx512::assume(), link, state) }
    }
);
