# What `--seed` changes in the bundled scenarios and schemas, wherever it stands as a whole word.
# A name here must never be an SQL keyword, a built-in or a name in the indoubt schema, and an amount never a count or
# an id. No probe may be ordered by a name.
names: [
  # Tables
  accounts, banners, bookings, card_charges, charges, coupons, dispatches, heartbeats, hits, invoices, jobs, mandates,
  memberships, orders, outbox, parcels, payout_lines, payouts, postings, products, refunds, release_markers, requests,
  reviews, shoppers, signups, stock, vendors, verdicts, wallets,
  # Columns
  asked_at, balance, beat, buyer, cents, charge_ref, collected, decision, expires_on, holder, id, markup, on_hand,
  paused, phase, price, qty, recipient, request_id, retired, revision, route, shopper_id, sku, slogan, subject, task,
  ticket, tier, total, touched_at, vendor_id, wallet_id,
  # Routines, channels and other names
  collect_invoices, issue_refund, keep_beating, pay_interest, post_fee, set_markup, evictions, wakeups, fresh, taken,
  trial,
  # Keys
  7f3a, ch5d08, ch6e19, gx2b77, rq91c2, tk4410, tk7302,
  # Other values
  ada, edsger, grace, bolt, washer, backfill, resize, thumbnail, transcode, finished, packed, queued, running, shipped,
  reminder, thanks, welcome, basic, gold, silver, autumn, spring, checkout,
  # Of values.sql and its scenarios. A name that is added last leaves the others' new names as they are.
  deals, logins, meters, milestones, stickers, vouchers, bearer, caption, deal_id, envelope, extras, metered, milestone,
  next_milestone, order_ref, placed_at, seen_at, shard, step_number, used_at, valid_until, attic, happenings, peek,
]
amounts: [100, 200, 300, 400, 500, 600, 700, 800, 900, 1000, 1100, 1200]
