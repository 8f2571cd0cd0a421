"""An MCP server with a naive tool and a keyed one. Neither retries: the agent does."""

import os

import psycopg
from mcp.server.mcpserver import MCPServer

server = MCPServer("wallets")


def record_payment(amount, key):
    with psycopg.connect(os.environ["DATABASE_URL"]) as connection:
        recorded = connection.execute(
            "INSERT INTO payments (wallet_id, amount, key) VALUES (1, %s, %s) ON CONFLICT (key) DO NOTHING",
            [amount, key],
        )
        if recorded.rowcount:
            connection.execute("UPDATE wallets SET balance = balance + %s WHERE id = 1", [amount])
    return "paid"


@server.tool()
def pay(amount: int) -> str:
    """Pay into the wallet."""
    return record_payment(amount, None)


@server.tool()
def pay_once(amount: int, key: str) -> str:
    """Pay into the wallet. If you call again for the same payment, give the same key."""
    return record_payment(amount, key)


server.run()
