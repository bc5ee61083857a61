//! The shaders that a pipeline needs besides the user's.

use spirv::{
    AddressingModel, BuiltIn, Capability, Decoration, ExecutionMode, ExecutionModel, MemoryModel,
    Op, StorageClass,
};

use crate::module::{Id, Instruction, MAIN, Module};

const INPUT: u32 = StorageClass::Input as u32;
const OUTPUT: u32 = StorageClass::Output as u32;

/// A vertex shader that gives each of a fragment shader's inputs a value of its own. The driver
/// compiles the two together, and would fold an input that is unwritten, constant or a repeat.
pub(crate) fn feeding(fragment: &Module) -> Module {
    let mut inputs = fragment.variables();
    inputs.retain(|&(id, class, of)| {
        let has_location = fragment.decoration(id, Decoration::Location).is_some()
            || fragment.decorates_members(of, Decoration::Location);
        class == INPUT && has_location
    });
    // The inputs keep their ids, and with them their locations.
    let mut module = fragment.clone();
    module.instructions.truncate(fragment.globals().len());
    module.instructions.retain(|global| match global.op {
        Op::Variable | Op::EntryPoint | Op::ExecutionMode | Op::ExecutionModeId => false,
        Op::Decorate | Op::DecorateId | Op::DecorateString => {
            let target = global.operands[0];
            let (op, _) = fragment.declaration(target);
            let is_size = global.operands[1] == Decoration::BuiltIn as u32;
            (op.is_type() || op.is_constant()) && !is_size
                || inputs.iter().any(|&(id, ..)| id == target)
        }
        _ => true,
    });

    let mut builder = Builder { module, body: Vec::new(), vertex: 0, scalars: 0 };
    let (int, float) = (builder.int(), builder.module.add_type(Op::TypeFloat, &[32]));
    let index = builder.builtin(BuiltIn::VertexIndex, INPUT, int);
    builder.vertex = builder.compute(Op::Load, int, &[index]);
    let vec4 = builder.module.add_type(Op::TypeVector, &[float, 4]);
    let mut outputs = vec![(builder.builtin(BuiltIn::Position, OUTPUT, vec4), vec4)];
    for (id, _, of) in inputs {
        let pointer = builder.module.add_type(Op::TypePointer, &[OUTPUT, of]);
        builder.module.add_global(Op::Variable, [pointer, id, OUTPUT]);
        outputs.push((id, of));
    }
    for &(id, of) in &outputs {
        let value = builder.varying(of);
        builder.body.push(Instruction::new(Op::Store, [id, value]));
    }
    let interface: Vec<_> = outputs.iter().map(|&(id, _)| id).chain([index]).collect();
    add_main(&mut builder.module, ExecutionModel::Vertex, &interface, builder.body);
    builder.module
}

/// A compute shader that does nothing, and so has as many waves at once as the GPU can hold.
pub(crate) fn idle() -> Module {
    let mut module = Module::empty();
    module.add_global(Op::Capability, [Capability::Shader as u32]);
    module.add_global(
        Op::MemoryModel,
        [AddressingModel::Logical as u32, MemoryModel::GLSL450 as u32],
    );
    let main = add_main(&mut module, ExecutionModel::GLCompute, &[], Vec::new());
    module.annotate(Op::ExecutionMode, [main, ExecutionMode::LocalSize as u32, 256, 1, 1]);
    module
}

fn add_main(
    module: &mut Module,
    stage: ExecutionModel,
    interface: &[Id],
    body: Vec<Instruction>,
) -> Id {
    let void = module.add_type(Op::TypeVoid, &[]);
    let signature = module.add_type(Op::TypeFunction, &[void]);
    let [main, label] = [module.new_id(), module.new_id()];
    let model = module.instructions.iter().position(|global| global.op == Op::MemoryModel);
    let entry =
        Instruction::new(Op::EntryPoint, [&[stage as u32, main], &MAIN, interface].concat());
    module.instructions.insert(model.map_or(0, |model| model + 1), entry);
    let start = [
        Instruction::new(Op::Function, [void, main, 0, signature]),
        Instruction::new(Op::Label, [label]),
    ];
    let end = [Op::Return, Op::FunctionEnd].map(|op| Instruction::new(op, []));
    module.instructions.extend(start.into_iter().chain(body).chain(end));
    main
}

struct Builder {
    module: Module,
    body: Vec<Instruction>,
    /// The vertex's number.
    vertex: Id,
    scalars: u32,
}

impl Builder {
    fn int(&mut self) -> Id {
        self.module.add_type(Op::TypeInt, &[32, 1])
    }

    fn builtin(&mut self, which: BuiltIn, class: u32, of: Id) -> Id {
        let pointer = self.module.add_type(Op::TypePointer, &[class, of]);
        let id = self.module.add_value(Op::Variable, pointer, &[class]);
        self.module.annotate(Op::Decorate, [id, Decoration::BuiltIn as u32, which as u32]);
        id
    }

    fn compute(&mut self, op: Op, of: Id, operands: &[Id]) -> Id {
        let id = self.module.new_id();
        self.body.push(Instruction::new(op, [&[of, id], operands].concat()));
        id
    }

    /// A value in which each scalar is another multiple of the vertex's number.
    fn varying(&mut self, of: Id) -> Id {
        let parts = match self.module.declaration(of) {
            (Op::TypeVector | Op::TypeMatrix, &[_, part, count]) => vec![part; count as usize],
            (Op::TypeArray, &[_, part, length]) => {
                vec![part; self.module.number(length).unwrap_or(1) as usize]
            }
            (Op::TypeStruct, [_, members @ ..]) => members.to_vec(),
            (Op::TypeFloat, _) => return self.scalar(Op::ConvertSToF, of),
            (_, [_, 32, ..]) => return self.scalar(Op::Bitcast, of),
            _ => return self.scalar(Op::SConvert, of),
        };
        let parts: Vec<_> = parts.into_iter().map(|part| self.varying(part)).collect();
        self.compute(Op::CompositeConstruct, of, &parts)
    }

    fn scalar(&mut self, conversion: Op, of: Id) -> Id {
        self.scalars += 1;
        let int = self.int();
        let factor = self.module.add_value(Op::Constant, int, &[2 * self.scalars + 1]);
        let product = self.compute(Op::IMul, int, &[self.vertex, factor]);
        if of == int { product } else { self.compute(conversion, of, &[product]) }
    }
}
