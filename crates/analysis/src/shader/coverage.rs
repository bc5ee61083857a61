//! How far a run can be trusted: the inputs that it assumed, and the code that it never reached.

use std::collections::BTreeMap;

use profile::{AssumedInput, Flow, Kernel, Position, Shading};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Coverage {
    pub assumed: Vec<AssumedInput>,
    /// In order of file and line.
    pub never_ran: Vec<Unreached>,
    /// Instructions that never ran and have no line.
    pub never_ran_unplaced: usize,
    /// By a conditional's instruction, the assumed inputs that deny it a verdict.
    doubts: BTreeMap<usize, Vec<usize>>,
}

/// Lines of one file, between which no line ran.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Unreached {
    pub first: Position,
    pub last_line: u32,
    /// It is one line, of which a part did run.
    pub is_partial: bool,
}

impl Coverage {
    pub(super) fn new(kernel: &Kernel, shading: &Shading) -> Coverage {
        let (mut lines, mut never_ran_unplaced) = (BTreeMap::<Position, [bool; 2]>::new(), 0);
        for (index, instruction) in kernel.instructions.iter().enumerate() {
            let ran = shading.never_ran.binary_search(&index).is_err();
            match instruction.source.first() {
                // A jump often carries the line of other code, such as its loop's head.
                _ if instruction.flow == Some(Flow::Branch) && !is_conditional(kernel, index) => {}
                Some(&position) => lines.entry(position).or_default()[usize::from(ran)] = true,
                None => never_ran_unplaced += usize::from(!ran),
            }
        }
        let lines: Vec<_> = lines.into_iter().collect();
        let stretches = lines.chunk_by(|(a, of_a), (b, of_b)| {
            a.file == b.file && [of_a, of_b] == [&[true, false]; 2]
        });
        let never_ran = stretches.filter_map(|stretch| {
            let (first, [skipped, ran]) = stretch[0];
            skipped.then_some(Unreached {
                first,
                last_line: stretch[stretch.len() - 1].0.line,
                is_partial: ran,
            })
        });
        let assumed = shading.dependence.assumed.clone();
        Coverage {
            never_ran: never_ran.collect(),
            never_ran_unplaced,
            doubts: doubts(shading),
            assumed,
        }
    }

    /// The inputs for which the conditional at this instruction gets no verdict.
    pub fn doubts(&self, instruction: usize) -> impl Iterator<Item = &AssumedInput> {
        self.doubts.get(&instruction).into_iter().flatten().map(|&input| &self.assumed[input])
    }
}

fn is_conditional(kernel: &Kernel, instruction: usize) -> bool {
    kernel.conditionals.iter().any(|known| known.instruction == instruction)
}

/// A made-up input tells nothing. A default, such as the first frame's time, is a real input, but
/// it tells nothing about a side that it kept from running.
fn doubts(shading: &Shading) -> BTreeMap<usize, Vec<usize>> {
    let is_one_sided = |instruction| {
        let found = shading.sides.binary_search_by_key(&instruction, |sides| sides.instruction);
        found.is_ok_and(|index| shading.sides[index].needed_by.contains(&0))
    };
    let mut doubts = BTreeMap::<_, Vec<_>>::new();
    for (index, input) in shading.dependence.assumed.iter().enumerate() {
        for &instruction in
            input.conditionals.iter().filter(|&&at| input.made_up || is_one_sided(at))
        {
            doubts.entry(instruction).or_default().push(index);
        }
    }
    doubts
}
