//! `#[instrument]` on blocks: which members it takes, and that what it adds passes clippy's pedantic lints.

#![warn(clippy::pedantic)]

use omnitrace::capture;

mod reexport {
    pub use omnitrace as sdk;
}

struct Grid(u32);

#[omnitrace::instrument(crate = reexport::sdk)]
impl Grid {
    fn plain(&self) -> u32 {
        const TWICE: u32 = 2;
        self.0 * TWICE
    }

    #[cfg_attr(all(), omnitrace::instrument(name = "renamed"))]
    fn condition_holds(&self) -> u32 {
        self.0
    }

    #[cfg_attr(any(), omnitrace::instrument(name = "never"))]
    fn condition_fails(&self) -> u32 {
        self.0
    }

    #[cfg_attr(all(), inline, cfg_attr(all(), omnitrace::instrument(skip)))]
    fn skipped(&self) -> u32 {
        self.0
    }

    #[tracing::instrument(skip(self))]
    fn traced_in_full(&self) -> u32 {
        self.0
    }
}

#[omnitrace::instrument]
mod shapes {
    use tracing::instrument;

    pub trait Shape {
        fn sides(&self) -> u32;

        fn corners(&self) -> u32 {
            self.sides()
        }
    }

    impl Shape for u32 {
        #[instrument(skip_all)]
        fn sides(&self) -> u32 {
            *self
        }
    }
}

#[omnitrace::instrument(level = "debug", fields(size, ?label))]
async fn waits(
    size: u32,
    label: Option<&str>,
    (left, _): (u32, u32),
    _unused: u8,
) -> Result<u32, std::fmt::Error> {
    const MORE: u32 = 1;
    let _ = omnitrace::region!("part", level = "trace", fields(size));
    omnitrace::mark!("seen", level = "debug");
    omnitrace::counter!("size", size);
    std::future::ready(()).await;
    Ok(size + left + MORE + u32::from(label.is_some()))
}

#[omnitrace::instrument]
async fn returns_nothing() {
    std::future::ready(()).await;
}

#[test]
fn a_block_instruments_each_member_once() {
    let tree = capture(|| {
        let grid = Grid(1);
        let sum = grid.plain()
            + grid.condition_holds()
            + grid.condition_fails()
            + grid.skipped()
            + grid.traced_in_full();
        assert_eq!(sum + shapes::Shape::corners(&4), 10);
        let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
        assert_eq!(runtime.block_on(waits(1, None, (2, 0), 0)), Ok(4));
        runtime.block_on(returns_nothing());
    });
    let tree = tree.unwrap();
    let names = tree.nodes().iter().map(|it| (it.depth(), it.name(), it.count())).collect::<Vec<_>>();
    let expected = [
        (0, "Grid::plain"),
        (0, "renamed"),
        (0, "Grid::condition_fails"),
        (0, "Grid::traced_in_full"),
        (0, "shapes::Shape::corners"),
        (1, "u32::sides"),
        (0, "waits"),
        (1, "part"),
        (0, "returns_nothing"),
    ];
    assert_eq!(names, expected.map(|(depth, name)| (depth, name, 1)));
}
