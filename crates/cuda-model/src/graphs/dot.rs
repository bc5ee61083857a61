//! A picture of a graph, in Graphviz's language.

use super::table::Graphs;
use crate::error::Result;
use crate::handle::Handle;
use crate::work::Work;

fn label(work: &Work) -> String {
    let bytes = |extent: [u64; 3]| extent.iter().product::<u64>();
    match work {
        Work::Kernel(call) => {
            let shape = call.shape;
            let size = format!("<<<{}, {}, {}>>>", shape.grid, shape.block, shape.shared_bytes);
            format!("KERNEL\n{}\n{size}", call.kernel.symbol())
        }
        Work::Copy(transfer) => format!("MEMCPY\n{} bytes", bytes(transfer.extent)),
        Work::Fill(fill) => format!("MEMSET\n{} bytes", bytes(fill.extent)),
        Work::Compute(computation) => format!("KERNEL\n{}", computation.name),
        Work::Words(_) => "BATCH_MEM_OP".into(),
        Work::Host(_) => "HOST".into(),
        Work::Graph(_) => "GRAPH".into(),
        Work::Empty => "EMPTY".into(),
        Work::WaitEvent(_) => "EVENT_WAIT".into(),
        Work::RecordEvent(_) => "EVENT_RECORD".into(),
        Work::Allocate(buffer) => format!("MEM_ALLOC\n{} bytes", buffer.bytes()),
        Work::Free(_) => "MEM_FREE".into(),
        Work::Conditional(_) => "CONDITIONAL".into(),
    }
}

impl Graphs {
    pub fn picture(&self, graph: Handle) -> Result<String> {
        Ok(format!("digraph dot {{\n{}}}\n", self.clusters(graph)?))
    }

    /// A cluster for the graph, and one after it for each graph within.
    fn clusters(&self, graph: Handle) -> Result<String> {
        let id = graph.0 as u32;
        let name = |node: Handle| format!("\"graph_{id}_node_{}\"", self.nodes.0[&node].number);
        let mut text = format!("subgraph cluster_{id} {{\nlabel=\"graph_{id}\";\n");
        let mut within = String::new();
        for (handle, node) in self.nodes_of(graph)? {
            let mut label = label(&node.work);
            for &inner in node.work.graphs() {
                label += &format!("\ngraph_{}", inner.0 as u32);
                within += &self.clusters(inner)?;
            }
            text += &format!("{}[shape=\"box\" label={label:?}];\n", name(handle));
            for &from in &node.dependencies {
                text += &format!("{} -> {};\n", name(from), name(handle));
            }
        }
        Ok(text + "}\n" + &within)
    }
}
