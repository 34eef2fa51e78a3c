"""Each kind of function. It prints what they give, and with the argument `decorated` they are regions."""

import asyncio
import inspect
import sys

import omnitrace

region = omnitrace.region if sys.argv[1:] == ["decorated"] else lambda function: function


@region
def leaf(n, /, factor=2, *more, scale=1, **rest):
    return n * factor * scale + len(more) + len(rest)


@region
def numbers(count):
    try:
        for n in range(count):
            print("sent", (yield leaf(n)))
    except KeyError:
        yield "caught"
    finally:
        print("closed")
    return "done"


@region
async def fetch(turns):
    for _ in range(turns):
        await asyncio.sleep(0)
        leaf(1)
    return turns


@region
async def stream():
    try:
        while True:
            await asyncio.sleep(0)
            print("got", (yield leaf(3)))
    finally:
        await asyncio.sleep(0)
        print("stream closed")


async def tasks():
    print(await asyncio.gather(fetch(2), fetch(3)))
    endless = asyncio.create_task(fetch(10**9))
    await asyncio.sleep(0)
    endless.cancel()
    print([type(it) for it in await asyncio.gather(endless, return_exceptions=True)])
    closed = stream()
    print(await anext(closed), await closed.asend("x"), await closed.aclose())
    global left_to_the_loop
    left_to_the_loop = stream()
    print(await anext(left_to_the_loop))


def delegate():
    print((yield from numbers(2)))


print(leaf(1, 3, 0, scale=2, other=1), list(delegate()), inspect.signature(leaf))
thrown = numbers(5)
print(next(thrown), thrown.send("a"), thrown.throw(KeyError()), thrown.close())
asyncio.run(tasks())
print(
    inspect.isgeneratorfunction(numbers),
    inspect.iscoroutinefunction(fetch),
    inspect.isasyncgenfunction(stream),
)
