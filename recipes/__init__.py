"""Short scripts on the public interface, made to be copied and edited."""
