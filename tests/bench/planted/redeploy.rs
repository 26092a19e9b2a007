//! An instance leaves a registry for each new version, and joins it again. The bug is that a
//! late request to leave removes the next version's entry.

use super::Note;
use splitbrain::prelude::*;
use std::rc::Rc;

parameters! {
    /// A registry, and an instance that is deployed again and again.
    pub struct Redeploy {
        /// Whether the registry compares versions.
        fixed: bool,
    }
}

events! {
    const EVENTS;
    /// The instance has been told that it is listed.
    "instance.serving" struct Serving { version: u64 } => ("serves version {version}");
    /// The instance stops serving, and will ask to leave.
    "instance.draining" struct Draining {} => ("drains");
    /// The registry removes the entry.
    "entry.removed" struct Removed {} => ("removes the entry");
}

async fn instance(node: Node, registry: NodeId) {
    let insist = async |note| while node.call(registry, note, Time::millis(100)).await.is_err() {};
    for version in (1..).take_while(|_| node.takes_new_work()) {
        insist(Note("join", version, 0)).await;
        node.emit(Serving { version }).await;
        node.sleep(Time::millis(400)).await;
        node.emit(Draining {}).await;
        insist(Note("leave", version, 0)).await;
        node.sleep(Time::millis(50)).await;
    }
}

async fn registry(node: Node, fixed: bool) {
    let (mut listed, mut newest) = (false, 0);
    loop {
        let request = node.receive::<Note>().await;
        match request.body {
            Note("join", version, _) if version > newest => (listed, newest) = (true, version),
            Note("leave", version, _) if listed && (!fixed || version == newest) => {
                listed = false;
                node.emit(Removed {}).await;
            }
            _ => {}
        }
        node.send(request.reply_to, Note("done", 0, 0));
    }
}

/// Whether the instance is serving.
struct Listed(bool);

impl Checker for Listed {
    fn observe(&mut self, seen: &Seen, judge: &mut Judge) {
        self.0 = seen.is::<Serving>() || self.0 && !seen.is::<Draining>();
        if seen.is::<Removed>() {
            judge.tested("stays-listed");
            if self.0 {
                judge.violated("stays-listed", &[seen.node], "a serving instance is removed");
            }
        }
    }
}

impl Model for Redeploy {
    const NAME: &'static str = "redeploy";

    fn declare(about: &mut About) {
        about.events(EVENTS).message("join", "").message("leave", "").message("done", "");
        about.safety("stays-listed", "removal", "A serving instance is removed.");
    }

    fn build(self: Rc<Self>, cluster: &mut Cluster) {
        let (app, list) = (cluster.node("instance"), cluster.node("registry"));
        cluster.run(app, "main", async move |node| instance(node, list).await);
        cluster.run(list, "main", async move |node| registry(node, self.fixed).await);
        cluster.check(Listed(false));
    }
}
