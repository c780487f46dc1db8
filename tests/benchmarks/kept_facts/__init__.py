"""What consolidation and summaries keep of a conversation, with a real model."""
