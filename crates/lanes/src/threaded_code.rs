//! Direct-threaded code with tail calls, the dispatch of the interpreters.
//!
//! A basic block is a sequence of micro-ops laid end to end, each stored after the address of its
//! handler. A handler ends by calling the next one, which the compiler turns into a jump. So there
//! is no dispatch loop, every handler has an indirect branch of its own for the CPU to predict, and
//! the last results travel in the handlers' arguments, that is in vector registers ([`Forwarded`]).
//!
//! Invariants: every sequence ends in a handler that returns, and all handlers of one
//! [`ThreadedCode`] were compiled for the same [`Path`].

use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crate::forwarding::digits;
use crate::path::Kind;
use crate::{Forwarded, Origins, Path, Portable, Simd};

/// One operation on a whole warp, with its operands, compiled once for each path. No result is
/// forwarded past it.
pub trait MicroOp<State>: Copy + Send + Sync + 'static {
    /// Returns false to abandon the sequence. Mark it `#[inline(always)]`.
    fn run<S: Simd>(&self, simd: S, state: &mut State) -> bool;
}

/// A micro-op that takes part in result forwarding. It should call nothing, as a call spills the
/// forwarded results.
pub trait ForwardingOp<State>: Copy + Send + Sync + 'static {
    /// How many of its first operands may be forwarded. Each triples its compiled code.
    const FORWARDED: usize = 0;

    /// Whether `run` handles only the usual case. Nothing is forwarded to such a micro-op.
    const HAS_SLOW_PATH: bool = false;

    /// Returns false to abandon the sequence or, if there is a slow path, to have that do all the
    /// work. Mark it `#[inline(always)]`.
    fn run<S: Simd>(&self, simd: S, state: &mut State, forwarded: &mut Forwarded) -> bool;

    /// Compiled apart, so that the calls it makes cost `run` nothing.
    fn slow_path<S: Simd>(&self, _: S, _: &mut State, _: &mut Forwarded) -> bool {
        false
    }
}

#[inline(always)]
fn run_op<State, T: ForwardingOp<State>, const SLOW: bool>(
    op: &T,
    simd: impl Simd,
    state: &mut State,
    forwarded: &mut Forwarded,
) -> bool {
    if SLOW { op.slow_path(simd, state, forwarded) } else { op.run(simd, state, forwarded) }
}

#[derive(Clone, Copy)]
struct NotForwarding<T>(T);

impl<State, T: MicroOp<State>> ForwardingOp<State> for NotForwarding<T> {
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, state: &mut State, forwarded: &mut Forwarded) -> bool {
        let goes_on = self.0.run(simd, state);
        *forwarded = Forwarded::default();
        goes_on
    }
}

type Word = MaybeUninit<u64>;

/// The address of a function of the path's own `Handler` type.
type AnyHandler = *const ();

#[repr(C, align(8))]
struct Link<T> {
    handler: AnyHandler,
    op: T,
}

/// Many sequences of micro-ops in one buffer.
///
/// An optimised build turns each micro-op's call of the next into a jump. Any other takes a stack
/// frame for each micro-op, so keep a sequence to a few hundred.
pub struct ThreadedCode<State> {
    path: Path,
    /// Links, of which the last is always an end.
    words: Vec<Word>,
    open: Entry,
    state: PhantomData<fn(&mut State)>,
}

/// Where a sequence starts. The default is in no [`ThreadedCode`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Entry {
    /// Tells the buffers of a process apart.
    buffer: u32,
    word: u32,
}

/// Evaluates `$item` within the module of a path.
macro_rules! on_path {
    ($path:expr, $($item:tt)*) => {
        match $path.0 {
            #[cfg(target_arch = "x86_64")]
            Kind::Avx512 => avx512::$($item)*,
            #[cfg(target_arch = "x86_64")]
            Kind::Avx2 => avx2::$($item)*,
            Kind::Portable => portable::$($item)*,
        }
    };
}

impl<State> ThreadedCode<State> {
    pub fn new(path: Path) -> Self {
        static NEXT: AtomicU32 = AtomicU32::new(1);
        let buffer = NEXT.fetch_update(Relaxed, Relaxed, |next| next.checked_add(1));
        let open = Entry { buffer: buffer.expect("far fewer programs are made"), word: 0 };
        let mut threaded_code = ThreadedCode { path, words: Vec::new(), open, state: PhantomData };
        threaded_code.append_end();
        threaded_code
    }

    /// Whether micro-ops may have any origin but [`crate::Origin::Stored`].
    pub fn forwards(&self) -> bool {
        self.path != Path::PORTABLE
    }

    /// Adds a micro-op to the open sequence.
    pub fn push<T: MicroOp<State>>(&mut self, op: T) {
        self.push_forwarding(NotForwarding(op), Origins::default());
    }

    pub fn push_forwarding<T: ForwardingOp<State>>(&mut self, op: T, origins: Origins) {
        const { assert!(!T::HAS_SLOW_PATH || T::FORWARDED == 0) };
        let handler = on_path!(self.path, handler::<State, T>(digits(origins)));
        self.words.pop();
        self.append(handler, op);
        self.append_end();
    }

    /// Ends the open sequence, and opens another.
    pub fn close(&mut self) -> Entry {
        let word = u32::try_from(self.words.len()).expect("threaded code is far below 32 GiB");
        let next = Entry { word, ..self.open };
        self.append_end();
        std::mem::replace(&mut self.open, next)
    }

    /// Returns false if a micro-op abandoned the sequence.
    #[inline(always)]
    pub fn run(&self, entry: Entry, state: &mut State) -> bool {
        // SAFETY: it is a link, whose handlers are those of this path.
        unsafe { on_path!(self.path, start(self.link(entry), state)) }
    }

    /// As `run`, with the path already known.
    #[inline(always)]
    pub fn run_on<S: Simd>(&self, _: S, entry: Entry, state: &mut State) -> bool {
        assert!(S::PATH == self.path);
        // SAFETY: as in `run`.
        unsafe { on_path!(S::PATH, start(self.link(entry), state)) }
    }

    #[inline(always)]
    fn link(&self, entry: Entry) -> *const Word {
        assert!(entry.buffer == self.open.buffer);
        self.words.as_ptr().wrapping_add(entry.word as usize)
    }

    fn append_end(&mut self) {
        self.append(on_path!(self.path, end::<State>()), ());
    }

    fn append<T: Copy>(&mut self, handler: AnyHandler, op: T) {
        const { assert!(align_of::<T>() <= align_of::<Word>()) };
        let at = self.words.len();
        self.words.resize(at + size_of::<Link<T>>() / size_of::<Word>(), Word::uninit());
        // SAFETY: the buffer has just grown by the link's size, and is aligned for it.
        unsafe { self.words.as_mut_ptr().add(at).cast::<Link<T>>().write(Link { handler, op }) };
    }
}

mod portable {
    use super::*;

    type Handler<State> = unsafe fn(*const Word, &mut State) -> bool;

    pub(super) fn handler<State, T: ForwardingOp<State>>(origins: u8) -> AnyHandler {
        assert_eq!(origins, 0, "the portable path forwards nothing");
        advance::<State, T, false> as Handler<State> as AnyHandler
    }

    pub(super) fn end<State>() -> AnyHandler {
        (|_, _| true) as Handler<State> as AnyHandler
    }

    /// # Safety
    /// `link` points to a link within this path's `ThreadedCode<State>`.
    #[inline(always)]
    pub(super) unsafe fn start<State>(link: *const Word, state: &mut State) -> bool {
        // SAFETY: a link starts with the handler that was chosen for its micro-op.
        unsafe { link.cast::<Handler<State>>().read()(link, state) }
    }

    #[inline(never)]
    unsafe fn advance<State, T: ForwardingOp<State>, const SLOW: bool>(
        link: *const Word,
        state: &mut State,
    ) -> bool {
        let link = link.cast::<Link<T>>();
        // SAFETY: this handler is paired with a `T`, and another link follows every one but an end.
        unsafe {
            if run_op::<_, _, SLOW>(&(*link).op, Portable, state, &mut Forwarded::default()) {
                start(link.add(1).cast(), state)
            } else if const { T::HAS_SLOW_PATH && !SLOW } {
                advance::<State, T, true>(link.cast(), state)
            } else {
                false
            }
        }
    }
}

/// As `portable`, but the handlers pass the forwarded results on as arguments. Only a C calling
/// convention keeps vectors in registers.
#[cfg(target_arch = "x86_64")]
macro_rules! forwarding_path {
    ($module:ident, $simd:ident, $($part:ident: $vector:ident),*) => {
        #[allow(improper_ctypes_definitions, reason = "both sides of each call are compiled here")]
        mod $module {
            use std::arch::x86_64::*;
            use std::mem::{transmute, zeroed};

            use super::*;
            use crate::path::with_features;
            use crate::$module::$simd;

            type Handler<State> =
                unsafe extern "sysv64-unwind" fn(*const Word, &mut State, $($vector),*) -> bool;
            type Parts = [forwarding_path!(@first $($vector)*); [$(stringify!($part)),*].len()];

            pub(super) fn handler<State, T: ForwardingOp<State>>(origins: u8) -> AnyHandler {
                let handler: Handler<State> = forwarding_path!(@choose origins, T:
                    0 => 0; 1 => 1 2; 2 => 3 4 5 6 7 8;
                    3 => 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26);
                handler as AnyHandler
            }

            pub(super) fn end<State>() -> AnyHandler {
                stop::<State> as Handler<State> as AnyHandler
            }

            with_features!(
                $simd,
                #[inline]
                pub(super) unsafe fn start<State>(link: *const Word, state: &mut State) -> bool {
                    // SAFETY: a link starts with its handler, and vectors may be all zeros.
                    unsafe {
                        link.cast::<Handler<State>>().read()(link, state, $(zeroed::<$vector>()),*)
                    }
                }
            );

            with_features!(
                $simd,
                unsafe extern "sysv64-unwind" fn stop<State>(
                    _: *const Word,
                    _: &mut State,
                    $(_: $vector),*
                ) -> bool {
                    true
                }
            );

            with_features!(
                $simd,
                #[inline(never)]
                unsafe extern "sysv64-unwind" fn advance<State, T, const SOURCES: u8, const SLOW: bool>(
                    link: *const Word,
                    state: &mut State,
                    $($part: $vector),*
                ) -> bool
                where
                    T: ForwardingOp<State>,
                {
                    let link = link.cast::<Link<T>>();
                    // SAFETY: this handler is paired with a `T` on a CPU that has the path, another
                    // link follows every one but an end, and the results are plain integers.
                    unsafe {
                        let recent = transmute::<Parts, [crate::Lanes; 2]>([$($part),*]);
                        let mut forwarded = Forwarded { recent, origins: SOURCES };
                        let simd = $simd::assume();
                        if !run_op::<_, _, SLOW>(&(*link).op, simd, state, &mut forwarded) {
                            if const { T::HAS_SLOW_PATH && !SLOW } {
                                return advance::<State, T, 0, true>(link.cast(), state, $($part),*);
                            }
                            return false;
                        }
                        let [$($part),*] = transmute::<[crate::Lanes; 2], Parts>(forwarded.recent);
                        let next = link.add(1).cast::<Word>();
                        next.cast::<Handler<State>>().read()(next, state, $($part),*)
                    }
                }
            );
        }
    };
    (@first $first:ident $($rest:ident)*) => { $first };
    // A constant condition keeps the compiler from instantiating what a micro-op cannot use.
    (@choose $origins:ident, $op:ident: $($forwardable:literal => $($digits:literal)*);*) => {
        'chosen: {
            $(if const { $op::FORWARDED + 1 > $forwardable } {
                match $origins {
                    $($digits => break 'chosen advance::<State, $op, $digits, false>,)*
                    _ => {}
                }
            })*
            panic!("an operand is forwarded to a micro-op that cannot take it")
        }
    };
}

#[cfg(target_arch = "x86_64")]
forwarding_path!(avx512, Avx512, a: __m512i, b: __m512i, c: __m512i, d: __m512i);
#[cfg(target_arch = "x86_64")]
forwarding_path!(
    avx2, Avx2,
    a: __m256i, b: __m256i, c: __m256i, d: __m256i, e: __m256i, f: __m256i, g: __m256i, h: __m256i
);
