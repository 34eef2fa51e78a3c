//! A bounded load for `shop`: `shoppers PORT REQUESTS`, on loopback. It prints the latencies that it saw.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::time::{Duration, Instant};

const CONNECTIONS: usize = 4;

/// Makes these requests one after another. One in 200 is a login.
fn shop(port: u16, numbers: impl Iterator<Item = usize>) -> io::Result<Vec<Duration>> {
    let mut connection = BufReader::new(TcpStream::connect((Ipv4Addr::LOCALHOST, port))?);
    connection.get_ref().set_nodelay(true)?;
    let request = |number| {
        let path = if number % 200 == 50 { "/login".into() } else { format!("/item/{number}") };
        let start = Instant::now();
        connection.get_mut().write_all(format!("GET {path} HTTP/1.1\r\nHost: shop\r\n\r\n").as_bytes())?;
        // Every body is one line.
        let mut response = String::new();
        while !response.contains("\r\n\r\n") || response.ends_with("\r\n\r\n") {
            if connection.read_line(&mut response)? == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
        }
        Ok(start.elapsed())
    };
    numbers.map(request).collect()
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, port, requests] = &Vec::from_iter(std::env::args())[..] else {
        return Err("usage: shoppers PORT REQUESTS".into());
    };
    let (port, each) = (port.parse()?, requests.parse::<usize>()?.div_ceil(CONNECTIONS).max(1));
    let threads = Vec::from_iter(
        (0..CONNECTIONS).map(|it| std::thread::spawn(move || shop(port, it * each..(it + 1) * each))),
    );
    let mut latencies = Vec::new();
    for thread in threads {
        latencies.extend(thread.join().expect("a shopper does not panic")?);
    }
    latencies.sort();
    let [p50, p99] =
        [50, 99].map(|percent| latencies[(latencies.len() * percent).div_ceil(100) - 1].as_secs_f64() * 1e3);
    println!("{} requests, p50 {p50:.2} ms, p99 {p99:.2} ms", latencies.len());
    Ok(())
}
