//! Output as a terminal would show it: each line as it last stood, and no control sequences.

use anstyle_parse::{Params, Parser, Perform};

/// A longer line is logged in parts, and a longer control sequence is taken to be broken.
const MOST_COLUMNS: usize = 4 << 10;

#[derive(Default)]
pub(super) struct Screen {
    parser: Parser,
    line: Line,
}

#[derive(Default)]
struct Line {
    cells: Vec<char>,
    column: usize,
    /// How many bytes have come since one that showed.
    unseen: usize,
    finished: Vec<String>,
}

impl Screen {
    /// Returns the lines that these bytes finish.
    pub(super) fn write(&mut self, bytes: &[u8]) -> Vec<String> {
        for &byte in bytes {
            self.line.unseen += 1;
            if byte == b'\n' || self.line.unseen > MOST_COLUMNS {
                (self.parser, self.line.unseen) = (Parser::default(), 0);
            }
            self.parser.advance(&mut self.line, byte);
        }
        std::mem::take(&mut self.line.finished)
    }

    pub(super) fn unfinished_line(&self) -> Option<String> {
        (!self.line.cells.is_empty()).then(|| self.line.cells.iter().collect())
    }
}

impl Line {
    fn finish(&mut self) {
        self.finished.push(self.cells.drain(..).collect());
        self.column = 0;
    }
}

impl Perform for Line {
    fn print(&mut self, character: char) {
        if self.column >= MOST_COLUMNS {
            self.finish();
        }
        self.cells.resize(self.cells.len().max(self.column + 1), ' ');
        self.cells[self.column] = character;
        (self.column, self.unseen) = (self.column + 1, 0);
    }

    fn execute(&mut self, control: u8) {
        match control {
            b'\n' => self.finish(),
            b'\t' => self.print('\t'),
            b'\r' => self.column = 0,
            b'\x08' => self.column = self.column.saturating_sub(1),
            _ => {}
        }
    }

    fn csi_dispatch(&mut self, params: &Params, _: &[u8], _: bool, action: u8) {
        let first = params.iter().flatten().next().map_or(0, |&first| usize::from(first));
        match (action, first) {
            (b'K', 0) => self.cells.truncate(self.column),
            (b'K', 1) => self.cells.iter_mut().take(self.column + 1).for_each(|cell| *cell = ' '),
            (b'K', _) => self.cells.clear(),
            (b'G', column) => self.column = column.saturating_sub(1),
            (b'C', count) => self.column += count.max(1),
            (b'D', count) => self.column = self.column.saturating_sub(count.max(1)),
            _ => {}
        }
        self.column = self.column.min(MOST_COLUMNS);
    }
}

#[cfg(test)]
mod tests {
    use super::Screen;

    #[test]
    fn a_line_is_logged_as_it_last_stood_however_its_bytes_are_cut() {
        let cases = [
            ("10%\r50%\r100%\n", "100%"),
            ("downloading\r\x1b[Kdone\r\n", "done"),
            ("downloading\x1b[2K\x1b[1Gdone\n", "done"),
            ("abcdef\rXY\n", "XYcdef"),
            ("|\x08/\x08-\n", "-"),
            ("\x1b[1;31mgrößer\x1b[0m\t✓\n", "größer\t✓"),
            ("\x1b]8;;https://example.com\x1b\\link\x1b]8;;\x07\n", "link"),
            ("before\x1b]0;a title with no end\n", "before"),
        ];
        for (written, shown) in cases {
            let mut screen = Screen::default();
            let lines: Vec<_> = written.bytes().flat_map(|byte| screen.write(&[byte])).collect();
            assert_eq!((lines, screen.unfinished_line()), (vec![shown.to_owned()], None));
        }
    }
}
