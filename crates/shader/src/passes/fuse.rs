//! Multiply-add fusion, as a peephole pass within each basic block.
//!
//! A product whose only use is a sum joins it: GPUs issue the two as one, and here it saves a
//! micro-op. The fused form still rounds twice, so no result changes.

use std::collections::{HashMap, HashSet};

use crate::ir::{Code, Op, Value};
use crate::operations::Alu;

/// The products to fuse, by their results.
pub(crate) struct Products(HashMap<Value, [Value; 2]>);

/// Only marks the products as free, so that other passes still see them.
pub(crate) fn choose(code: &mut Code) -> Products {
    let mut uses = vec![0u32; code.kinds.len()];
    code.for_each_use(|value| uses[*value as usize] += 1);
    let mut chosen = HashMap::new();
    for block in &mut code.blocks {
        let mut candidates = HashMap::new();
        for index in 0..block.insts.len() {
            let inst = &block.insts[index];
            match inst.op {
                Op::Alu(Alu::FMul) if uses[inst.results[0] as usize] == 1 => {
                    candidates.insert(inst.results[0], index);
                }
                Op::Alu(Alu::FAdd | Alu::FSub) => {
                    if let Some(product) =
                        inst.operands.iter().rev().find_map(|value| candidates.remove(value))
                    {
                        let product = &mut block.insts[product];
                        product.free = true;
                        chosen
                            .insert(product.results[0], [product.operands[0], product.operands[1]]);
                    }
                }
                _ => {}
            }
        }
    }
    Products(chosen)
}

pub(crate) fn fuse(code: &mut Code, Products(products): Products) {
    // A probe may have come to use a product since it was chosen.
    let probes = code
        .blocks
        .iter()
        .flat_map(|block| &block.insts)
        .filter(|inst| matches!(inst.op, Op::Probe { .. }));
    let probed: HashSet<_> = probes.flat_map(|inst| &inst.operands).copied().collect();
    for block in &mut code.blocks {
        block.insts.retain_mut(|inst| {
            let (Op::Alu(op), &[left, right]) = (&inst.op, inst.operands.as_slice()) else {
                return true;
            };
            let (fused, [a, b], c) = match (op, products.get(&left), products.get(&right)) {
                (Alu::FAdd, Some(&product), _) => (Alu::MulAdd, product, right),
                (Alu::FAdd, _, Some(&product)) => (Alu::MulAdd, product, left),
                (Alu::FSub, Some(&product), _) => (Alu::MulSub, product, right),
                (Alu::FSub, _, Some(&product)) => (Alu::SubMul, product, left),
                _ => {
                    return !products.contains_key(&inst.results[0])
                        || probed.contains(&inst.results[0]);
                }
            };
            (inst.op, inst.operands) = (Op::Alu(fused), vec![a, b, c]);
            true
        });
    }
}
