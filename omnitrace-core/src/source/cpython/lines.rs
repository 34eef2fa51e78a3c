//! The tables that give each instruction of a code object its line.
//!
//! Each function gives the distance from the code's first line, or none if the table ends before the instruction. An
//! instruction that the compiler has added has no line, and counts for the one before it.

/// In 3.10: pairs of a length in bytes of code, and a step in lines.
pub fn in_pairs(mut table: impl Iterator<Item = u8>, instruction: u64) -> Option<i64> {
    let (mut end, mut line) = (0, 0);
    while end <= 2 * instruction {
        end += u64::from(table.next()?);
        line += match table.next()? as i8 {
            i8::MIN => 0,
            step => i64::from(step),
        };
    }
    Some(line)
}

/// From 3.11: entries whose first byte, and no other, has the top bit. It holds a form and a number of instructions.
pub fn in_locations(mut table: impl Iterator<Item = u8>, instruction: u64) -> Option<i64> {
    let (mut end, mut line) = (0, 0);
    while end <= instruction {
        let first = table.find(|it| it & 0x80 != 0)?;
        end += u64::from(first & 7) + 1;
        line += match first >> 3 & 15 {
            form @ 10..=12 => i64::from(form - 10),
            13 | 14 => signed_number(&mut table)?,
            _ => 0,
        };
    }
    Some(line)
}

/// Six bits in each byte, the lowest first. The very lowest is the sign.
fn signed_number(table: &mut impl Iterator<Item = u8>) -> Option<i64> {
    let mut bits = 0;
    for (shift, byte) in (0..36).step_by(6).zip(table) {
        bits |= i64::from(byte & 63) << shift;
        if byte & 64 == 0 {
            return Some(if bits & 1 == 0 { bits >> 1 } else { -(bits >> 1) });
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pairs_step_both_ways_and_end() {
        let lines =
            [0, 1, 2, 3, 4, 5].map(|at| in_pairs([4, 1, 0, 127, 2, 3, 2, 0x80, 2, 0xfe].into_iter(), at));
        assert_eq!(lines, [Some(1), Some(1), Some(131), Some(131), Some(129), None]);
    }

    #[test]
    fn locations_of_each_form_step_both_ways_and_end() {
        let table = [0x80, 0, 0xd9, 4, 9, 0xf0, 0x48, 3, 0, 1, 1, 0xf8, 0xe8, 7];
        let lines = [0, 1, 2, 3, 4, 5, 6].map(|at| in_locations(table.into_iter(), at));
        assert_eq!(lines, [Some(0), Some(1), Some(1), Some(101), Some(101), Some(98), None]);
    }
}
