//! Redis Cluster's hash slots: CRC16 of the key, or of its hash tag, modulo 16,384.

/// How many slots there are.
pub(crate) const SLOTS: usize = 16_384;

/// The slot of `key`. If it has text between its first `{` and the next `}`, only that counts.
pub(crate) fn slot(key: &str) -> usize {
    let tag = key.split_once('{').and_then(|(_, rest)| rest.split_once('}')).map(|(tag, _)| tag);
    usize::from(crc16(tag.filter(|tag| !tag.is_empty()).unwrap_or(key))) % SLOTS
}

/// CRC-16/XMODEM.
fn crc16(text: &str) -> u16 {
    let shift = |crc: u16, _| if crc & 0x8000 == 0 { crc << 1 } else { crc << 1 ^ 0x1021 };
    text.bytes().fold(0, |crc, byte| (0..8).fold(crc ^ u16::from(byte) << 8, shift))
}

/// Evens out a table of each slot's owner among `members`, moving as few slots as it can.
/// A slot has no owner at first, or when its owner has left.
pub(super) fn rebalance(owners: Vec<Option<usize>>, members: usize) -> Vec<usize> {
    let share = |member| SLOTS / members + usize::from(member < SLOTS % members);
    let mut room: Vec<_> = (0..members).map(share).collect();
    let mut claim = |member: usize| {
        let has_room = room[member] > 0;
        room[member] -= usize::from(has_room);
        has_room
    };
    let kept: Vec<_> = owners.into_iter().map(|owner| owner.filter(|&old| claim(old))).collect();
    let mut taker = 0;
    let mut give_away = || {
        while !claim(taker) {
            taker += 1;
        }
        taker
    };
    kept.into_iter().map(|owner| owner.unwrap_or_else(&mut give_away)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slots_are_those_of_redis() {
        assert_eq!(["123456789", "somekey", "foo{hash_tag}"].map(slot), [12739, 11058, 2515]);
    }

    #[test]
    fn only_the_first_tag_counts_and_only_if_it_has_text() {
        assert_eq!(slot("foo{bar}{zap}"), slot("bar"));
        assert_eq!(slot("foo{{bar}}zap"), slot("{bar"));
        assert_eq!(slot("foo{}{bar}"), usize::from(crc16("foo{}{bar}")) % SLOTS);
    }
}
