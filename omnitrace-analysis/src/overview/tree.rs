//! A call tree whose figures can be added up for any threads and any intervals.

use std::collections::BTreeMap;

use omnitrace_report::Escaped;
use rustc_hash::FxHashMap;
use serde::{Serialize, Serializer};

use super::intervals::Sums;
use crate::activity::Sort;

/// Stands for the paths below a node that have no node, or no figures by thread.
pub const SMALLER: &str = "(smaller paths)";
/// A name is cut to so many characters.
const NAME_WIDTH: usize = 400;

/// A name as the nodes have it.
pub fn shown_name(name: &str) -> String {
    Escaped(name).cut(NAME_WIDTH)
}

/// What a node's own time is.
#[derive(Clone, Copy, Default, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    #[default]
    Work,
    /// In MPI, in the thread library, or waiting for a device.
    Wait,
    /// The start and the end of MPI.
    Launch,
}

impl From<Sort> for Kind {
    fn from(sort: Sort) -> Self {
        match sort {
            Sort::Overhead => Self::Wait,
            Sort::Launch => Self::Launch,
            _ => Self::Work,
        }
    }
}

/// The figures of a node, on one track or on all.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Figures {
    pub calls: u64,
    pub total_ns: u64,
    pub own_ns: u64,
}

impl Figures {
    pub fn add(&mut self, more: Self) {
        self.calls = self.calls.saturating_add(more.calls);
        self.total_ns = self.total_ns.saturating_add(more.total_ns);
        self.own_ns = self.own_ns.saturating_add(more.own_ns);
    }
}

/// One call path.
#[derive(Default, Serialize)]
pub struct Node {
    pub parent: Option<u32>,
    pub name: String,
    pub kind: Kind,
    /// The place of its file among the tree's, and its line.
    pub line: Option<(u32, u32)>,
    /// Of the whole overview.
    #[serde(flatten)]
    pub figures: Figures,
    pub incomplete: u64,
    /// p50, p90, p99 and p99.9.
    pub percentiles: Option<[u64; 4]>,
    /// By the place of the metric among the tree's.
    pub metrics: Vec<Option<f64>>,
}

/// What a metric measures.
#[derive(Serialize)]
pub struct Metric {
    pub name: String,
    pub unit: String,
    pub description: String,
}

/// A track, a node and an interval, with what that node has there.
pub type Cell = ([u32; 3], Sums);

/// The nodes with their figures: in all, by track, and by track and interval.
#[derive(Default, Serialize)]
pub struct Tree {
    /// Parents come first.
    pub(super) nodes: Vec<Node>,
    files: Vec<String>,
    pub(super) metrics: Vec<Metric>,
    /// Written as rows of five numbers: the track, the node, the calls, the total and the own time.
    #[serde(serialize_with = "rows_of_figures")]
    pub(super) by_track: BTreeMap<[u32; 2], Figures>,
    /// In order. Written as rows of six numbers: the track, the node, the interval, and the sums.
    #[serde(serialize_with = "rows_of_sums")]
    pub(super) cells: Vec<Cell>,
    #[serde(skip)]
    file_numbers: FxHashMap<String, u32>,
    #[serde(skip)]
    named: FxHashMap<(Option<u32>, Box<str>), u32>,
}

impl Tree {
    pub(super) fn push(&mut self, node: Node, source: Option<&(String, u32)>) -> u32 {
        let line = source.map(|(file, line)| {
            let number = self.file_numbers.entry(file.clone()).or_insert_with(|| {
                self.files.push(file.clone());
                self.files.len() as u32 - 1
            });
            (*number, *line)
        });
        self.nodes.push(Node { line, ..node });
        self.nodes.len() as u32 - 1
    }

    /// The node of this name below another, among those that were made here. With `most` nodes, no more are made
    /// but for [`SMALLER`].
    pub(super) fn child(&mut self, parent: Option<u32>, name: &str, most: usize) -> u32 {
        if let Some(&known) = self.named.get(&(parent, name.into())) {
            return known;
        }
        if self.nodes.len() >= most && name != SMALLER {
            let is_in_smaller = parent.filter(|&it| self.nodes[it as usize].name == SMALLER);
            return is_in_smaller.unwrap_or_else(|| self.child(parent, SMALLER, most));
        }
        let node = self.push(Node { parent, name: shown_name(name), ..Node::default() }, None);
        self.named.insert((parent, name.into()), node);
        node
    }

    /// Adds cells that come in any order, all of later tracks than those that it has.
    pub(super) fn extend(&mut self, mut cells: Vec<Cell>) {
        cells.sort_unstable_by_key(|it| it.0);
        join(&mut cells);
        self.cells.append(&mut cells);
    }

    /// Makes one interval of every so many.
    pub(super) fn widen(&mut self, factor: u32) {
        self.cells.iter_mut().for_each(|it| it.0[2] /= factor);
        join(&mut self.cells);
    }

    /// The files of its nodes, each with the total time on those of its lines that have any.
    pub fn lines(&self) -> Vec<(&str, BTreeMap<u32, u64>)> {
        let mut files = Vec::from_iter(self.files.iter().map(|it| (it.as_str(), BTreeMap::new())));
        for node in &self.nodes {
            if let Some((file, line)) = node.line {
                let ns: &mut u64 = files[file as usize].1.entry(line).or_default();
                *ns = ns.saturating_add(node.figures.total_ns);
            }
        }
        files
    }
}

fn join(cells: &mut Vec<Cell>) {
    cells.dedup_by(|next, last| (next.0 == last.0).then(|| last.1.add(next.1)).is_some());
}

fn rows_of_figures<S: Serializer>(rows: &BTreeMap<[u32; 2], Figures>, out: S) -> Result<S::Ok, S::Error> {
    let row = |(&[track, node], it): (&[u32; 2], &Figures)| {
        [track.into(), node.into(), it.calls, it.total_ns, it.own_ns]
    };
    out.collect_seq(rows.iter().flat_map(row))
}

fn rows_of_sums<S: Serializer>(cells: &[Cell], out: S) -> Result<S::Ok, S::Error> {
    let row = |&([track, node, interval], it): &Cell| {
        [track.into(), node.into(), interval.into(), it.own_ns, it.begun, it.ended]
    };
    out.collect_seq(cells.iter().flat_map(row))
}
