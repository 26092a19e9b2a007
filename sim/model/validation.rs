//! What models ask of their parameters.

use super::Invalid;
use crate::kernel::Time;

/// Blames `parameter` if something is wrong.
pub(crate) fn refuse(is_wrong: bool, parameter: &str, message: &str) -> Result<(), Invalid> {
    if is_wrong { Err(Invalid::new(parameter, message)) } else { Ok(()) }
}

/// Refuses a period of zero, which would loop without time passing.
pub(crate) fn require_period(name: &str, period: Time) -> Result<(), Invalid> {
    refuse(period == Time::ZERO, name, &format!("`{name}` cannot be zero; write \"1ms\" or more"))
}

/// Refuses the first timeout, lease or heartbeat in which nothing could happen.
pub(crate) fn require_timeouts(timeouts: &[(&str, Time)]) -> Result<(), Invalid> {
    timeouts.iter().try_for_each(|&(name, timeout)| {
        let message = format!("`{name}` is too short; write \"1ms\" or more");
        refuse(timeout < Time::millis(1), name, &message)
    })
}
