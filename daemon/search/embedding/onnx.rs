//! Runs an ONNX model in this process. Every call blocks.

use std::{path::Path, sync::Arc};

use anyhow::{Context, Result, anyhow, bail};
use rten::{Model, ModelOptions, NodeId, RunOptions, ThreadPool, Value};
use tokenizers::{Tokenizer, TruncationParams};

use super::{
    BACKGROUND_NICENESS, Priority,
    manifest::{Graph, Input},
};

pub struct Onnx {
    model: Model,
    tokenizer: Tokenizer,
    inputs: Vec<(Input, NodeId)>,
    output: NodeId,
    /// Apart from the runtime's own threads, so that a query never queues behind a passage.
    background: Arc<ThreadPool>,
}

impl Onnx {
    pub fn load(weights: &Path, graph: &Graph, max_tokens: usize) -> Result<Self> {
        let unreadable = |path: &Path| format!("cannot load {}", path.display());
        let tokenizer = load_tokenizer(&graph.tokenizer, max_tokens)
            .map_err(|error| anyhow!(error).context(unreadable(&graph.tokenizer)))?;
        let model = ModelOptions::with_all_ops().prepack_weights(true).load_file(weights);
        let model = model.with_context(|| unreadable(weights))?;
        let node =
            |name| model.find_node(name).with_context(|| format!("it has no value {name:?}"));
        let inputs = graph.inputs.iter().map(|&input| Ok((input, node(input.name())?)));
        let (inputs, output) = (inputs.collect::<Result<_>>()?, node(&graph.output)?);
        Ok(Self { model, tokenizer, inputs, output, background: Arc::new(background_pool()) })
    }

    /// One text at a time: a batch is no faster, and with 8-bit weights it changes the result.
    pub fn embed(&self, text: &str, priority: Priority) -> Result<Vec<f32>> {
        let encoding = self.tokenizer.encode_fast(text, true).map_err(|error| anyhow!(error))?;
        let mut inputs = Vec::new();
        for &(input, node) in &self.inputs {
            let values = match input {
                Input::Ids => encoding.get_ids(),
                Input::AttentionMask => encoding.get_attention_mask(),
                Input::TokenTypeIds => encoding.get_type_ids(),
            };
            let values: Vec<i32> = values.iter().map(|value| value.cast_signed()).collect();
            inputs.push((node, Value::from_shape([1, values.len()], values)?.into()));
        }
        let pool = (priority == Priority::Background).then(|| Arc::clone(&self.background));
        let options = RunOptions::default().with_thread_pool(pool);
        let [output] = self.model.run_n(inputs, [self.output], Some(options))?;

        if let Ok(([_, _], pooled)) = output.clone().into_shape_vec::<f32, 2>() {
            return Ok(pooled);
        }
        let Ok(([_, _, width], tokens)) = output.into_shape_vec::<f32, 3>() else {
            bail!("its output is neither one vector nor one for each token");
        };
        // The sum points where the mean does, and nothing is padded.
        Ok((0..width).map(|column| tokens.iter().skip(column).step_by(width).sum()).collect())
    }
}

/// A tokenizer's file may ask for padding and a length of its own.
fn load_tokenizer(path: &Path, max_length: usize) -> tokenizers::Result<Tokenizer> {
    let mut tokenizer = Tokenizer::from_file(path)?;
    let truncation = TruncationParams { max_length, ..TruncationParams::default() };
    tokenizer.with_padding(None).with_truncation(Some(truncation))?;
    Ok(tokenizer)
}

/// One thread. Only on Linux has a thread a priority of its own; elsewhere the whole daemon would
/// lose its.
fn background_pool() -> ThreadPool {
    let pool = ThreadPool::with_num_threads(1);
    if cfg!(target_os = "linux") {
        // This fails only if the daemon has a lower priority already.
        let _ = pool.run(|| rustix::process::setpriority_process(None, BACKGROUND_NICENESS));
    }
    pool
}
