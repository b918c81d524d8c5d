"""Attribution, labels, clamps, edges and faithfulness."""
