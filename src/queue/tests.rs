use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

const SLIM_BYTES: usize = 2;

#[derive(Clone, Debug, PartialEq)]
struct Item {
    name: usize,
    rank: Rank,
    bytes: usize,
    key: Option<u64>,
}

impl Sheddable for Item {
    fn rank(&self) -> Rank {
        self.rank
    }

    fn bytes(&self) -> usize {
        self.bytes
    }

    fn replacement_key(&self) -> Option<u64> {
        self.key
    }

    fn can_slim(&self) -> bool {
        self.bytes > SLIM_BYTES
    }

    fn slim(&mut self) {
        self.bytes = SLIM_BYTES;
    }
}

/// The rules of the module's first lines, by linear search in one list.
fn push_to_model(items: &mut Vec<Item>, capacity: Capacity, mut item: Item) -> Shed {
    let mut shed = Shed::default();
    let total = |items: &[Item]| items.iter().map(|item| item.bytes).sum::<usize>();
    items.retain(|queued| queued.key.is_none() || queued.key != item.key);
    let is_outcome = item.rank == Rank::Outcome;
    if is_outcome && item.bytes > capacity.bytes {
        item.slim();
    }
    let peers: Vec<_> = items.iter().filter(|queued| queued.rank >= item.rank).cloned().collect();
    if is_outcome || total(&peers) + item.bytes <= capacity.bytes {
        while items.len() >= capacity.items || total(items) + item.bytes > capacity.bytes {
            let lesser = items.iter().enumerate().filter(|(_, queued)| queued.rank < item.rank);
            let Some((index, _)) = lesser.min_by_key(|(_, queued)| queued.rank) else { break };
            shed.count(items.remove(index).rank);
        }
    }
    items.push(item);
    if is_outcome && items.len() <= capacity.items {
        for index in 0..items.len() {
            if total(items) > capacity.bytes && items[index].can_slim() {
                items[index].slim();
            }
        }
    }
    if items.len() > capacity.items || total(items) > capacity.bytes {
        shed.count(items.pop().unwrap().rank);
    }
    shed
}

fn action() -> impl Strategy<Value = Option<(Rank, usize, Option<u64>)>> {
    let rank = prop::sample::select(vec![Rank::Step, Rank::Lifecycle, Rank::Outcome]);
    prop::option::weighted(0.8, (rank, 1..50_usize, prop::option::of(0..3_u64)))
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::with_cases(1000) })]

    #[test]
    fn the_queue_does_what_the_model_does(
        items in 1..12_usize,
        bytes in 5..150_usize,
        actions in prop::collection::vec(action(), 0..80),
    ) {
        let capacity = Capacity { items, bytes };
        let (mut queue, mut model) = (ShedQueue::new(capacity), Vec::new());
        for (name, action) in actions.into_iter().enumerate() {
            if let Some((rank, bytes, key)) = action {
                let item = Item { name, rank, bytes, key: key.filter(|_| rank == Rank::Step) };
                prop_assert_eq!(queue.push(item.clone()), push_to_model(&mut model, capacity, item));
            } else {
                prop_assert_eq!(queue.pop(), (!model.is_empty()).then(|| model.remove(0)));
            }
            prop_assert_eq!(queue.find(|_| true), model.iter().collect::<Vec<_>>());
            prop_assert!(queue.len() <= items && queue.bytes() <= bytes);
        }
    }
}

fn survivors(capacity: usize, ranks: &[Rank]) -> (Vec<usize>, u64) {
    let mut queue = ShedQueue::new(Capacity { items: capacity, bytes: usize::MAX });
    let item = |(name, &rank)| Item { name, rank, bytes: 1, key: None };
    let shed = ranks.iter().enumerate().map(|entry| queue.push(item(entry)).total()).sum();
    (std::iter::from_fn(|| queue.pop()).map(|item| item.name).collect(), shed)
}

#[test]
fn an_outcome_takes_the_place_of_the_oldest_start() {
    use Rank::{Lifecycle, Outcome};
    assert_eq!(survivors(2, &[Lifecycle, Lifecycle, Outcome, Lifecycle]), (vec![1, 2], 2));
}

#[test]
fn steps_go_before_starts() {
    use Rank::{Lifecycle, Outcome, Step};
    assert_eq!(survivors(2, &[Step, Step, Lifecycle, Step, Outcome]), (vec![2, 4], 3));
}

#[test]
fn a_batch_stops_at_the_item_that_reaches_its_bytes() {
    let mut queue = ShedQueue::new(Capacity { items: 10, bytes: 1000 });
    for name in 0..5 {
        queue.push(Item { name, rank: Rank::Step, bytes: 10, key: None });
    }
    let mut batch = Vec::new();
    queue.take(Capacity { items: 10, bytes: 25 }, &mut batch);
    assert_eq!((batch.len(), queue.len()), (3, 2));
}
