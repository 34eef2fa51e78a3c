"""An asyncio server and its clients on loopback, with a subprocess, an executor and a signal."""

import asyncio
import hashlib
import os
import signal


async def serve(reader, writer):
    digest = await asyncio.to_thread(hashlib.pbkdf2_hmac, "sha256", await reader.readline(), b"salt", 20_000)
    writer.write(digest.hex().encode())
    writer.close()


async def ask(address, number):
    reader, writer = await asyncio.open_connection(*address)
    writer.write(b"%d\n" % number)
    answer = await reader.read()
    writer.close()
    return answer[:8]


async def main():
    async with await asyncio.start_server(serve, "127.0.0.1") as server:
        print(await asyncio.gather(*(ask(server.sockets[0].getsockname(), number) for number in range(10))))
    child = await asyncio.create_subprocess_shell("echo child; exit 4", stdout=asyncio.subprocess.PIPE)
    print(await child.communicate(), child.returncode)
    signalled = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGUSR1, signalled.set)
    os.kill(os.getpid(), signal.SIGUSR1)
    print(await signalled.wait())


asyncio.run(main())
