"""The ordinary parts of the framework projects, which the manual's recipes leave out."""

DJANGO_FIXTURES = """\
[
  {"model": "shop.order", "pk": 41, "fields": {}},
  {"model": "shop.event", "pk": "9007199254740993", "fields": {}},
  {"model": "shop.device", "pk": "017fc971-fb32-7a7a-88e3-bc238f29f495", "fields": {}}
]
"""

DJANGO_TESTS = """\
# shop/tests.py
from django.test import TestCase, TransactionTestCase

from .models import Device, Event, Order


class WithFixtures(TestCase):
    fixtures = ["sample"]

    def test_inserts_read_their_ids_back(self):
        self.assertEqual(Order.objects.create().id, 42)
        self.assertGreater(Event.objects.create().id, Event.objects.earliest("id").id)
        self.assertEqual(Device.objects.create().id.version, 7)

    def test_bulk_inserts_do_too(self):
        events = Event.objects.bulk_create(Event() for _ in range(1000))
        self.assertEqual(len({event.as_json()["id"] for event in events}), 1000)


class AfterReset(TransactionTestCase):
    reset_sequences = True

    def test_orders_begin_again(self):
        self.assertEqual(Order.objects.create().id, 1)
"""

DJANGO_COMMANDS = """\
python manage.py migrate
python manage.py test
python manage.py flush --no-input  # empties the tables, and restarts the sequence
python manage.py loaddata sample   # sets the sequence to 41
"""

DJANGO_SCHEMA = """\
pg_dump --schema-only --no-owner >schema.sql
pg_dump --data-only --table='django_migrations*' >>schema.sql
createdb shop_copy
psql -d shop_copy -v ON_ERROR_STOP=1 -f schema.sql
"""

RAILS_FIXTURES = """\
# test/fixtures/orders.yml
tea:
  id: 41

# test/fixtures/events.yml
opening: {}

# test/fixtures/devices.yml
kettle: {}
"""

RAILS_TESTS = """\
# test/models/keys_test.rb
require "test_helper"

class KeysTest < ActiveSupport::TestCase
  fixtures :orders, :events, :devices

  test "inserts read their IDs back" do
    assert_equal 42, Order.create!.id
    assert_operator Event.create!.id, :>, 2**53
    assert_equal 26, Device.find(Device.create!.id).serial_number.size
  end

  test "JSON has a Snowflake ID as a string" do
    event = Event.create!
    assert_equal %({"id":"#{event.id}"}), event.to_json
  end
end
"""

RAILS_COMMANDS = """\
bin/rails db:migrate db:fixtures:load  # also dumps the schema to db/structure.sql
bin/rails db:test:prepare              # creates the test database anew, and loads that file
bin/rails test
"""

KNEX_SEED = """\
// seeds/sample.js
export async function seed(knex) {
  await knex.raw("TRUNCATE orders, events, devices RESTART IDENTITY");
  await knex("orders").insert({ id: 41 });
  await knex("events").insert({ id: "9007199254740993" });
  await knex("devices").insert({ id: "01FZ4Q3YSJH9X8HRXW4E7JKX4N" });
  await knex.raw("SELECT setval(pg_get_serial_sequence('orders', 'id'), max(id)) FROM orders");
}
"""

KNEX_COMMANDS = """\
npx knex migrate:latest
npx knex seed:run
"""

KNEX_INSERT = """\
const [order] = await knex("orders").insert({}).returning("id"); // { id: "42" }
const [event] = await knex("events").insert({}).returning("id");
const [device] = await knex("devices").insert({}).returning("id");

const body = JSON.stringify({ order, event, device });
const found = await knex("events").where({ id: JSON.parse(body).event.id }).first();
"""

KNEX_SCHEMA = """\
pg_dump --schema-only --no-owner >schema.sql
pg_dump --data-only --table='knex_migrations*' >>schema.sql
createdb shop_copy
psql -d shop_copy -v ON_ERROR_STOP=1 -f schema.sql
"""
