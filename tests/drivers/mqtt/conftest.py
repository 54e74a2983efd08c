from tests.brokers import broker, lax_broker, standing_broker

__all__ = ["broker", "lax_broker", "standing_broker"]
