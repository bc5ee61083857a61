mod instructions;
mod listings;
