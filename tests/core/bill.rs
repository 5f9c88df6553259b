//! What a simulated DynamoDB has charged, and when.

use crate::world::World;
use serde_json::Value;
use std::{cell::RefCell, rc::Rc};

/// What a reply that tells no capacity is taken to cost.
const FULL_PAGE_UNITS: f64 = 128.0;

pub struct Charge {
    pub ms: f64,
    pub units: f64,
    pub is_join: bool,
}

#[derive(Default)]
pub struct Bill {
    pub charges: RefCell<Vec<Charge>>,
}

pub fn billed(mut serve: impl FnMut(&Value) -> Value + 'static) -> (Rc<World>, Rc<Bill>) {
    let bill = Rc::<Bill>::default();
    let written = bill.clone();
    let world = World::new(1, move |request, ms| {
        let reply = serve(request);
        let capacity = reply["ConsumedCapacity"].get(0).unwrap_or(&reply["ConsumedCapacity"]);
        let units = capacity["CapacityUnits"].as_f64().unwrap_or(FULL_PAGE_UNITS);
        written.charges.borrow_mut().push(Charge { ms, units, is_join: request["Segment"].is_null() });
        reply.into()
    });
    (world, bill)
}

impl Bill {
    pub fn units(&self, counts: impl Fn(&Charge) -> bool) -> f64 {
        self.charges.borrow().iter().filter(|charge| counts(charge)).map(|charge| charge.units).sum()
    }

    /// At no time may more have been spent than the rate allows, plus two seconds' worth and `forced`.
    pub fn assert_rate(&self, rate: f64, forced: f64, what: &str) {
        let (charges, mut spent) = (self.charges.borrow(), 0.0);
        for Charge { ms, units, .. } in charges.iter() {
            spent += units;
            assert!(
                spent <= rate * (ms / 1000.0 + 2.0) + forced,
                "{what}: {spent} units by {ms} ms at {rate}/s"
            );
        }
        let average = spent / charges.last().unwrap().ms * 1000.0;
        assert!((average / rate - 1.0).abs() < 0.05, "{what}: {average} units/s for {rate}");
    }
}
