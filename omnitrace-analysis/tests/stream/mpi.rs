//! Whom MPI's calls have waited for, and what is said when that is not known.

use omnitrace_analysis::stream::{Actor, Awaited, Kind, Matching, Reason, Stream};
use omnitrace_journal::format::attachment::Value;
use omnitrace_journal::format::fact::{ANY_PEER, Collective, Fact, Message, NO_REQUEST, Pattern};
use omnitrace_journal::format::header::Header;
use omnitrace_journal::format::record::Kind as Record;
use tempfile::TempDir;

use crate::run_in;
use crate::script::Script;

/// A thread, a begin and an end, and the facts.
type Call<'a> = (u32, [u64; 2], &'a [Fact]);
/// The rank that waited, from when and for what; the rank that ended the wait, and when.
type Caused = (u32, u64, Awaited, u32, u64);

fn matched(ranks: &[&[Call<'_>]]) -> (Vec<Caused>, Matching) {
    let folder = TempDir::new().unwrap();
    for (rank, calls) in (0..).zip(ranks) {
        let mut script = Script::default();
        for &(thread, [from, to], facts) in *calls {
            let words = Vec::from_iter(facts.iter().map(Fact::words));
            script.event(thread, Record::BEGIN, "mpi/call", from, &[]);
            script.event(
                thread,
                Record::END,
                "mpi/call",
                to,
                &Vec::from_iter(words.iter().map(|it| Value::Fact(it))),
            );
        }
        script.write(folder.path(), &Header { rank: Some(rank), ..Header::default() }, 1000);
    }
    let stream = Stream::of(&run_in(&folder), |kind| matches!(kind, Kind::Wait(_))).unwrap();
    let caused = stream.events().unwrap().map(Result::unwrap).filter_map(|event| {
        let Kind::Wait(wait) = event.kind else { panic!("{event:?} was not wanted") };
        let cause = wait.cause?;
        let Actor::Thread(by) = cause.by else { panic!("{cause:?} is no thread") };
        Some((event.process, event.ns, wait.awaited, by.process, cause.ns))
    });
    (caused.collect(), stream.matching)
}

fn message(peer: u32, tag: i32) -> Message {
    Message { communicator: 1, peer, tag, bytes: 8 }
}

fn sent(peer: u32, tag: i32, request: u32) -> Fact {
    Fact::Sent { message: message(peer, tag), synchronous: false, request }
}

fn posted(peer: u32, tag: i32, request: u32) -> Fact {
    Fact::ReceivePosted { communicator: 1, peer, tag, request }
}

fn received(peer: u32, tag: i32, request: u32) -> Fact {
    Fact::Received { message: message(peer, tag), request }
}

fn entered(pattern: Pattern, members: u32) -> [Fact; 1] {
    let collective = Collective { communicator: 1, members, sequence: 0, pattern, root: 0, bytes: 8 };
    [Fact::Collective { collective, request: NO_REQUEST }]
}

#[test]
fn messages_go_to_receives_in_the_order_of_their_posting_whichever_thread_completes_them() {
    let (caused, matching) = matched(&[
        &[
            (0, [100, 101], &[sent(1, 7, 0)]),
            (0, [200, 201], &[sent(1, 8, 0)]),
            (0, [300, 301], &[sent(1, 7, 0)]),
        ],
        &[
            (0, [50, 305], &[received(0, 7, 2)]),
            (1, [10, 11], &[posted(ANY_PEER, 7, 1), posted(0, 7, 2)]),
            (1, [20, 205], &[received(0, 8, 0)]),
            (2, [60, 105], &[received(0, 7, 1)]),
        ],
    ]);
    let wanted = [(20, 200), (50, 300), (60, 100)].map(|(ns, sent)| (1, ns, Awaited::Message, 0, sent));
    assert_eq!((caused, matching), (wanted.into(), Matching { messages: 3, ..Matching::default() }));
}

#[test]
fn a_call_that_completes_several_has_waited_for_the_last() {
    let (caused, _) = matched(&[
        &[
            (0, [10, 11], &[posted(1, 0, 1), sent(2, 0, 2)]),
            (0, [20, 400], &[received(1, 0, 1), Fact::Completed { request: 2 }]),
        ],
        &[(0, [100, 101], &[sent(0, 0, 0)])],
        &[(0, [390, 401], &[received(0, 0, 0)])],
    ]);
    assert_eq!(caused, [(0, 20, Awaited::Receiver, 2, 390)]);
}

#[test]
fn a_probe_and_a_loop_of_polls_wait_as_a_receive_does() {
    let (caused, matching) = matched(&[
        &[(0, [100, 101], &[sent(1, 0, 0)]), (0, [300, 301], &[sent(1, 0, 0)])],
        &[
            (0, [10, 105], &[Fact::Probed(message(0, 0))]),
            (0, [110, 111], &[received(0, 0, 0), posted(0, 0, 1)]),
            (0, [305, 306], &[received(0, 0, 1), Fact::Spun { ns: 185 }]),
        ],
    ]);
    assert_eq!(caused, [(1, 10, Awaited::Message, 0, 100), (1, 120, Awaited::Message, 0, 300)]);
    assert_eq!((matching.messages, matching.notes().len()), (2, 0));
}

#[test]
fn no_message_is_guessed_where_an_earlier_one_may_be_missing() {
    let sender: &[Call<'_>] = &[(0, [100, 101], &[sent(1, 0, 0)]), (0, [300, 301], &[sent(1, 0, 0)])];
    for (first, reason) in [(Fact::Missed, Reason::Paused), (posted(ANY_PEER, 0, 1), Reason::OpenReceive)] {
        let (caused, matching) =
            matched(&[sender, &[(0, [10, 11], &[first]), (0, [20, 305], &[received(0, 0, 0)])]]);
        assert_eq!((caused, matching.messages, matching.unmatched_ends), (vec![], 0, [(reason, 3)].into()));
    }
    let (_, matching) = matched(&[sender]);
    assert_eq!(
        (matching.missing_ranks, matching.unmatched_ends),
        ([1].into(), [(Reason::MissingRank, 2)].into())
    );
}

#[test]
fn a_cancelled_receive_takes_no_message() {
    let (caused, _) = matched(&[
        &[(0, [100, 101], &[sent(1, 0, 0)])],
        &[
            (0, [10, 11], &[posted(0, 0, 1), Fact::Completed { request: 1 }]),
            (0, [20, 105], &[received(0, 0, 0)]),
        ],
    ]);
    assert_eq!(caused, [(1, 20, Awaited::Message, 0, 100)]);
}

#[test]
fn a_member_of_a_collective_operation_waits_only_for_those_that_it_needs() {
    let causes = |pattern, members, times: [[u64; 2]; 3]| {
        let facts = entered(pattern, members);
        let calls = times.map(|time| [(0, time, &facts[..])]);
        let (caused, matching) = matched(&[&calls[0], &calls[1], &calls[2]]);
        (Vec::from_iter(caused.into_iter().map(|it| (it.0, it.3))), matching.collectives)
    };
    assert_eq!(causes(Pattern::All, 3, [[10, 305], [300, 305], [20, 305]]), (vec![(0, 1), (2, 1)], 1));
    assert_eq!(causes(Pattern::FromRoot, 3, [[20, 25], [10, 200], [300, 305]]), (vec![(1, 0)], 1));
    assert_eq!(causes(Pattern::ToRoot, 3, [[10, 305], [300, 301], [20, 21]]), (vec![(0, 1)], 1));
    assert_eq!(causes(Pattern::Loose, 3, [[10, 200], [20, 200], [300, 305]]), (vec![], 1));
    // The fourth member has no journal, and came last or did not.
    assert_eq!(causes(Pattern::All, 4, [[10, 305], [30, 305], [20, 305]]), (vec![], 0));
    assert_eq!(causes(Pattern::All, 4, [[10, 305], [300, 305], [20, 305]]), (vec![(0, 1), (2, 1)], 0));
}
