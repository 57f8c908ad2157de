//! Remembers parsed outputs. Values are not in the text, so all resources that take the same branches have the same one.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use crate::model::yaml::{self, Node};

/// About this much memory is used. When it is full, all is forgotten.
const BYTES: usize = 2 << 20;

/// The documents by their text, and the bytes that they take.
type Known = (HashMap<String, Rc<[Node]>>, usize);

thread_local! {
    static KNOWN: RefCell<Known> = RefCell::default();
}

pub fn parse(text: &str) -> Result<Rc<[Node]>, yaml::YamlError> {
    KNOWN.with_borrow_mut(|(known, used)| {
        if let Some(nodes) = known.get(text) {
            return Ok(nodes.clone());
        }
        let nodes: Rc<[Node]> = yaml::parse(text)?.into();
        let bytes = text.len() + nodes.iter().map(|node| node.weight().0).sum::<usize>();
        if bytes <= BYTES / 8 {
            if *used + bytes > BYTES {
                (*known, *used) = Default::default();
            }
            known.insert(text.to_owned(), nodes.clone());
            *used += bytes;
        }
        Ok(nodes)
    })
}
