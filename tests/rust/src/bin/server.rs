//! A tokio server and its clients on loopback. It has regions of its own, which record only under `omnitrace run`.

use std::io;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

const CLIENTS: u64 = 50;

#[omnitrace::instrument]
async fn serve(mut stream: TcpStream) -> io::Result<()> {
    let seed = stream.read_u64().await?;
    let scramble = move || (0..2_000_000).fold(seed, |sum, at| (sum ^ at).wrapping_mul(31).rotate_left(7));
    stream.write_u64(tokio::task::spawn_blocking(scramble).await?).await
}

async fn ask(port: u16, seed: u64) -> io::Result<u64> {
    let mut stream = TcpStream::connect(("127.0.0.1", port)).await?;
    stream.write_u64(seed).await?;
    stream.read_u64().await
}

fn main() -> io::Result<()> {
    tokio::runtime::Builder::new_multi_thread().worker_threads(3).enable_all().build()?.block_on(async {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let port = listener.local_addr()?.port();
        let clients = Vec::from_iter((0..CLIENTS).map(|seed| tokio::spawn(ask(port, seed))));
        for _ in 0..CLIENTS {
            tokio::spawn(serve(listener.accept().await?.0));
        }
        for client in clients {
            println!("{}", client.await??);
        }
        Ok(())
    })
}
