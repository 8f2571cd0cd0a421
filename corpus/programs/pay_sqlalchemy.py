"""SQLAlchemy's ORM, retried by tenacity. Usage: pay_sqlalchemy.py naive|keyed"""

import os
import sys
import uuid

from sqlalchemy import create_engine, make_url
from sqlalchemy.exc import IntegrityError, OperationalError
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column
from tenacity import retry, retry_if_exception_type, stop_after_attempt, wait_fixed

engine = create_engine(make_url(os.environ["DATABASE_URL"]).set(drivername="postgresql+psycopg"))


class Base(DeclarativeBase):
    pass


class Wallet(Base):
    __tablename__ = "wallets"
    id: Mapped[int] = mapped_column(primary_key=True)
    balance: Mapped[int]


class Payment(Base):
    __tablename__ = "payments"
    id: Mapped[int] = mapped_column(primary_key=True)
    wallet_id: Mapped[int]
    amount: Mapped[int]
    key: Mapped[str | None]


@retry(retry=retry_if_exception_type(OperationalError), stop=stop_after_attempt(3), wait=wait_fixed(0.05))
def pay(key):
    with Session(engine) as session, session.begin():
        try:
            with session.begin_nested():
                session.add(Payment(wallet_id=1, amount=100, key=key))
        except IntegrityError:
            return  # an earlier attempt has paid
        session.get_one(Wallet, 1, with_for_update=True).balance += 100


pay(str(uuid.uuid4()) if sys.argv[1] == "keyed" else None)
