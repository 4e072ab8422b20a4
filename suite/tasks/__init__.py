"""The task records. Each module or package here is a family, and every Task in it joins the catalogue."""
