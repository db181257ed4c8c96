//! What every stage has at hand while it puts work to a model.

use super::{
    Knowledge,
    run::Run,
    vault::{Masters, Vault},
};

pub struct Workshop<'a> {
    pub knowledge: &'a Knowledge,
    pub vault: &'a Vault,
    pub run: &'a Run<'a>,
    pub masters: &'a Masters,
    pub guides: Vec<String>,
}
