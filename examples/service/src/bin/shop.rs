//! A web service with two faults: one item in a hundred takes a slow path, and a login blocks its thread.
//!
//! It prints its address, and serves until its stdin is closed. With `--fixed` it has neither fault.

use std::io;
use std::time::Duration;

use axum::Router;
use axum::extract::{Path, Request, State};
use axum::middleware::{self, Next};
use axum::response::Response;
use axum::routing::get;
use tokio::time::sleep;

/// One region around each request, whatever its route.
#[omnitrace::instrument(fields(path = request.uri().path()))]
async fn request(request: Request, next: Next) -> Response {
    next.run(request).await
}

#[omnitrace::instrument(fields(id))]
async fn item(State(is_fixed): State<bool>, Path(id): Path<u64>) -> String {
    if id % 100 == 99 && !is_fixed {
        reload_prices().await;
    }
    render(query(id).await)
}

#[omnitrace::instrument]
async fn query(id: u64) -> u64 {
    sleep(Duration::from_millis(1)).await;
    id * 3
}

#[omnitrace::instrument]
async fn reload_prices() {
    sleep(Duration::from_millis(60)).await;
}

#[omnitrace::instrument]
fn render(price: u64) -> String {
    format!("{price} cents\n")
}

#[omnitrace::instrument]
async fn login(State(is_fixed): State<bool>) -> &'static str {
    if is_fixed {
        omnitrace::tokio::spawn_blocking(check_password).await.expect("the check does not panic");
    } else {
        check_password();
    }
    "welcome\n"
}

#[omnitrace::instrument]
fn check_password() {
    std::thread::sleep(Duration::from_millis(100));
}

#[omnitrace::main]
#[tokio::main(worker_threads = 4)]
async fn main() -> io::Result<()> {
    let routes = Router::new().route("/item/{id}", get(item)).route("/login", get(login));
    let service =
        routes.layer(middleware::from_fn(request)).with_state(std::env::args().any(|it| it == "--fixed"));
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    println!("{}", listener.local_addr()?);
    let closed = tokio::task::spawn_blocking(|| io::copy(&mut io::stdin(), &mut io::sink()));
    axum::serve(listener, service).with_graceful_shutdown(async { _ = closed.await }).await
}
